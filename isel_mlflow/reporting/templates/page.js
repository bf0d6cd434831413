// The table of contents, the hints on tables that overflow, and collapsed sections in print.
function createSectionLink(heading, index) {
  heading.id ||= `section-${index}`;
  const link = document.createElement("a");
  link.href = `#${heading.id}`;
  link.textContent = heading.textContent;
  // Inside MLflow's iframe, following a fragment can load another document.
  link.addEventListener("click", (event) => {
    event.preventDefault();
    heading.scrollIntoView();
  });
  return link;
}

const contents = document.createElement("nav");
contents.id = "contents";
contents.ariaLabel = "Contents";
contents.append(...[...document.querySelectorAll("h2")].map(createSectionLink));
document.getElementById("verdict").after(contents);

for (const container of document.querySelectorAll(".scroll, .dt-layout-table")) {
  const hint = document.createElement("p");
  hint.className = "note scroll-hint";
  hint.textContent = "Scroll sideways to see the rest →";
  container.before(hint);
  const updateHint = () => (hint.hidden = container.scrollWidth <= container.clientWidth + 1);
  const observer = new ResizeObserver(updateHint);
  for (const element of [container, container.querySelector("table, img")]) observer.observe(element);
  updateHint();
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
