/** Any text as a node's or an edge's label, quotes included: `id[${quoted(name)}]`. */
export function quoted(text: string) {
  const lines = text.split(/\r?\n/).map((line) => line.replace(/[^\p{L}\p{M}\p{N} .,-]/gu, asEntity));
  return `"${lines.join("<br>") || " "}"`;
}

const asEntity = (character: string) => `#${character.codePointAt(0)};`;
