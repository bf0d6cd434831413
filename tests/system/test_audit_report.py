"""The report of the `audit` command, in a browser."""

from tests.support.artifacts import download_artifact
from tests.support.corruption import make_corrupted_dataset
from tests.support.label_noise import write_mislabelled_csv
from tests.support.processes import open_browser_page


def test_search_by_id_shows_line_number_label_and_flag(store, run_isel):
    table, _ = write_mislabelled_csv("input.csv")
    run, _ = run_isel("audit", data="input.csv", target="answer")
    with open_browser_page() as page:
        page.goto(download_artifact(run, "report.html").as_uri())
        page.fill("#find", "00007")
        (row,) = page.locator("#rows tbody tr").all()
        cells = row.locator("td").all_inner_texts()
        assert "A selection's report can give a row another quality" in page.inner_text("body")
    assert cells[:4] == ["00007", "9", table["answer"][7], "mislabelled"]


def test_rule_shows_category_as_text_and_fits_phone_width(store, run_isel):
    dataset = make_corrupted_dataset()
    for name, X, y in [("input", dataset.X, dataset.y), ("checked", dataset.X_val, dataset.y_val)]:
        X.replace("north", "<b>north</b>").assign(label=y).to_csv(f"{name}.csv", index=False)
    run, _ = run_isel("audit", data="input.csv", validation_data="checked.csv")
    with open_browser_page() as page:
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(download_artifact(run, "report.html").as_uri())
        assert page.locator("#error-rules td").first.inner_text() == "branch is <b>north</b>"
        assert page.evaluate("document.documentElement.scrollWidth") == 375
