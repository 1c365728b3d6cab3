// Checks the syntax of CSS files, and each declaration against its property's grammar.
"use strict";
const css = require("css-tree");
const fs = require("fs");

for (const file of process.argv.slice(2)) {
  const complain = (line, message) => {
    console.error(`${file}:${line}: ${message}`);
    process.exitCode = 1;
  };
  const onParseError = (error) => complain(error.line, error.message);
  const sheet = css.parse(fs.readFileSync(file, "utf8"), {positions: true, onParseError});
  css.walk(sheet, {
    visit: "Declaration",
    enter({property, value, loc}) {
      if (property.startsWith("--")) return;
      const error = css.generate(value).includes("var(")
                        ? css.lexer.checkPropertyName(property)
                        : css.lexer.matchProperty(property, value).error;
      if (error) complain(loc.start.line, error.message);
    },
  });
}
