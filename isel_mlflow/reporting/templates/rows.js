// The row table: lookup, filters, sorting, and its layouts for phones and for print.
const DESKTOP_PAGE_LENGTH = 15;
const PHONE_PAGE_LENGTH = 5;

const readJson = (elementId) => JSON.parse(document.getElementById(elementId).textContent);
const rows = readJson("row-cells");
const testRowKeys = readJson("test-row-keys");
const tableElement = document.getElementById("rows");
const searchInput = document.getElementById("find");
const searchStatus = document.getElementById("search-status");
const headers = [...tableElement.querySelectorAll("th")];
const titles = headers.map((header) => header.textContent);
const findColumnIndex = (role) => headers.findIndex((header) => header.classList.contains(role));
const phoneQuery = matchMedia("screen and (max-width: 700px)");
let isPrinting = false;
let isKeyLookup = false;

function configureColumn(header, index) {
  const options = {
    className: header.classList[0],
    defaultContent: "",
    createdCell: (cell) => (cell.dataset.title = titles[index]),
  };
  if (header.classList.contains("number")) {
    return { ...options, type: "num", searchable: header.classList.contains("feature") };
  }
  return { ...options, render: DataTable.render.text() };
}

function getPageLength() {
  if (isPrinting) return Number(tableElement.dataset.maxPrintedRows);
  return phoneQuery.matches ? PHONE_PAGE_LENGTH : DESKTOP_PAGE_LENGTH;
}

const table = new DataTable(tableElement, {
  data: rows,
  columns: headers.map(configureColumn),
  order: [],
  autoWidth: false,
  pageLength: getPageLength(),
  layout: { topStart: null, topEnd: null, bottomStart: "info", bottomEnd: "paging" },
  language: {
    info: "Rows _START_ to _END_ of _TOTAL_",
    infoEmpty: "No rows",
    infoFiltered: "that match, out of _MAX_",
    zeroRecords: "No listed row matches.",
  },
});

function updateLayout() {
  const isSingleRow = table.page.info().recordsDisplay === 1;
  tableElement.classList.toggle("cards", !isPrinting && (phoneQuery.matches || isSingleRow));
}

function updatePageLength() {
  table.page.len(getPageLength()).draw();
}

function setPrinting(value) {
  isPrinting = value;
  updatePageLength();
}

// Returns null unless `query` is a whole id or a line number, such as "line 12".
function lookUpKey(query) {
  const hasIds = findColumnIndex("id") >= 0;
  const linePattern = hasIds ? /^(?:line|record) *(\d+)$/i : /^(?:line|record)? *(\d+)$/i;
  const lineNumber = query.match(linePattern)?.[1];
  if (hasIds && query) {
    const lookup = matchKey("id", query);
    if (lookup.isListed || lookup.isTestRow) return lookup;
  }
  return lineNumber ? matchKey("line", lineNumber) : null;
}

function matchKey(role, key) {
  const columnIndex = findColumnIndex(role);
  const matchesRow = (row) => String(row[columnIndex]) === key;
  return { matchesRow, isListed: rows.some(matchesRow), isTestRow: testRowKeys[role].includes(key) };
}

function formatSearchStatus(query, lookup) {
  if (lookup?.isTestRow && !lookup.isListed) {
    return `“${query}” is a test row. Test rows take no part in the selection, so they are not listed.`;
  }
  // Rows that only contain an id's digits must not be mistaken for the row with that id.
  const hasSeveralMatches = table.page.info().recordsDisplay > 1;
  return query && !lookup && hasSeveralMatches ? `These rows contain “${query}” in some column.` : "";
}

function applySearch() {
  const query = searchInput.value.trim();
  const lookup = lookUpKey(query);
  isKeyLookup = lookup !== null;
  table.search(lookup ? (_, row) => lookup.matchesRow(row) : query).draw();
  searchStatus.textContent = formatSearchStatus(query, lookup);
}

function createFilter(columnIndex) {
  const values = [...new Set(rows.map((row) => row[columnIndex]))].sort();
  const select = document.createElement("select");
  select.ariaLabel = titles[columnIndex];
  select.append(new Option(`${titles[columnIndex]}: any`), ...values.map((value) => new Option(value)));
  select.addEventListener("change", () => {
    const value = values[select.selectedIndex - 1];
    const acceptsRow = (_, row) => isKeyLookup || value === undefined || row[columnIndex] === value;
    table.search.fixed(`filter ${columnIndex}`, acceptsRow);
    applySearch();
  });
  return select;
}

headers.forEach((header, index) => {
  if (header.classList.contains("choice")) searchInput.parentElement.append(createFilter(index));
});
searchInput.addEventListener("input", applySearch);
table.on("draw", updateLayout);
phoneQuery.addEventListener("change", updatePageLength);
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", (event) => setPrinting(event.matches));
updateLayout();
