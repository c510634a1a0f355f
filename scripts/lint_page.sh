#!/bin/sh
# Lints and type-checks the page of `explore`. Its scripts share one scope, so ESLint gets them joined.
set -eu
cd "$(dirname "$0")/../src/explore/page"
export NODE_PATH=/usr/share/nodejs # where Debian keeps modules, which another Node does not look at
tsc -p .
{ cat ./*.js; echo "showPage();"; } | eslint --format unix --stdin --stdin-filename joined.js
tidy -quiet -errors page.html
node -e '
const css = require("css-tree");
const fail = (error, place) => { console.error(`style.css:${place.line}: ${error.message}`); process.exitCode = 1; };
const sheet = css.parse(fs.readFileSync("style.css", "utf8"), { positions: true, onParseError: (error) => fail(error, error) });
css.walk(sheet, { visit: "Declaration", enter(node) {
  const checked = !node.property.startsWith("--") && !/\b(var|min)\(/.test(css.generate(node.value));
  const error = checked && css.lexer.matchDeclaration(node).error;
  if (error) fail(error, node.loc.start);
} });'
