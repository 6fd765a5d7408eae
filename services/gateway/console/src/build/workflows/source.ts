import type { Shapes } from "../../api/client";
import { quoted } from "../../rich/mermaidText";
import { words } from "./words";

type Outline = Shapes["Outline"];

const MOST_NODES = 40;
const CHOOSERS = ["Routing", "ConditionalCustomWorkflow", "Conditional"];

/** One workflow as Mermaid, with its sub-workflows drawn in full while there is room, and then by name. */
export function sourceOf(parts: Outline[], top: number) {
  const lines = ["flowchart TD", `start([${quoted(words.start)}])`, `answer([${quoted(words.answer)}])`];
  const links: string[] = [];
  const reached = new Set([top]);
  let room = MOST_NODES;

  for (const at of reached) {
    const { name = "", nodes = [] } = parts[at] ?? {};
    if (at !== top && (nodes.length > room || !nodes.length)) {
      lines.push(`part${at}[[${quoted(name)}]]`);
      continue;
    }
    room -= nodes.length;
    if (at !== top) lines.push(`subgraph part${at}[${quoted(name)}]`, "direction TB");
    nodes.forEach(({ type, title, after, responds, runs }, position) => {
      const id = `node${at}_${position}`;
      const label = quoted(title ? `${title}\n${type}` : type);
      lines.push(CHOOSERS.includes(type) ? `${id}{{${label}}}` : `${id}(${label})`);
      lines.push(...after.map((other) => `node${at}_${other} --> ${id}`));
      if (at === top && !after.length) links.push(`start --> ${id}`);
      if (at === top && responds) links.push(`${id} ==> answer`);
      for (const [part, ways] of Map.groupBy(runs, (run) => run.part)) {
        const when = type === "ForEach" ? words.each : ways.map((way) => way.when).join(", ");
        links.push(`${id} -.->${when && `|${quoted(when)}|`} ${part === top ? "start" : `part${part}`}`);
        reached.add(part);
      }
    });
    if (at !== top) lines.push("end");
  }
  return [...lines, ...links].join("\n");
}
