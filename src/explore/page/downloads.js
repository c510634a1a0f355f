// Tables as CSV, in the form that the commands write for a spreadsheet.

/**
 * Text that would run as a formula gets an apostrophe.
 * @param {string} text
 */
function csvField(text) {
  const formula = /^'*[ \t\r\n]*[=+\-@]|^'*[\t\r]/.test(text) && !/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  const guarded = formula ? `'${text}` : text;
  return /[",\r\n]|^\s|\s$/.test(text) ? `"${guarded.replace(/"/g, '""')}"` : guarded;
}

/** @param {Column} column @param {number} row @param {"ids" | "names"} spelling */
function cellText(column, row, spelling) {
  const cell = column.cells[row];
  if (column.holds === "sets") {
    const members = /** @type {number[]} */ (cell).map((place) =>
      spelling === "ids" ? PAGE.columns.ids[place] : nameOf(place),
    );
    return members.map((member) => member.replace(/[|\\]/g, "\\$&")).join("|");
  }
  if (column.holds === "rows" || column.holds === "columns") return PAGE[column.holds][spelling][cell];
  if (column.holds === "texts") return cell;
  return !Number.isFinite(cell)
    ? ""
    : column.cells instanceof Float32Array
      ? exact(cell)
      : String(Number(cell.toPrecision(column.cells instanceof Float64Array ? 7 : 10)));
}

/**
 * With a further column for the names of each column of items.
 * @param {Table} table @returns {string[][]}
 */
function linesOf(table) {
  const named = PAGE.columns.names.length
    ? table.columns.filter(({ holds }) => holds === "columns" || holds === "sets")
    : [];
  const header = [
    ...table.columns.map(({ name }) => name),
    ...named.map(({ name }) => (named.length > 1 ? `${name}_name` : "name")),
  ];
  const line = (/** @type {number} */ row) => [
    ...table.columns.map((column) => cellText(column, row, "ids")),
    ...named.map((column) => cellText(column, row, "names")),
  ];
  return [header, ...upTo(table.length).map(line)];
}

/** @param {string} name @param {() => (string | number)[][]} lines */
function downloadButton(name, lines) {
  const save = () => {
    const text = lines().map((line) => `${line.map((cell) => csvField(String(cell))).join(",")}\n`);
    const address = URL.createObjectURL(new Blob(text, { type: "text/csv" }));
    html("a", { href: address, download: `${name}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60000);
  };
  return html("button", { type: "button", class: "download", onclick: save }, `Download ${name}.csv`);
}
