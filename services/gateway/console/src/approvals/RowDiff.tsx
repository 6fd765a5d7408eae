import "./row-diff.css";
import type { Shapes } from "../api/client";
import { Badge } from "../ui/Notices";
import { words } from "./words";

type Row = Shapes["RowChange"];

const TONES = { create: "good", change: "accent", delete: "bad" } as const;

export function RowDiff({ row }: { row: Row }) {
  const [before, after] = [fieldsOf(row, row.before), fieldsOf(row, row.after)];
  const names = [...new Set([...after.keys(), ...before.keys()])].filter(
    (name) => !Object.hasOwn(row.key, name),
  );
  const fields = names
    .map((name) => ({ name, old: linesOf(before.get(name)), fresh: linesOf(after.get(name)) }))
    // A secret is masked alike on both sides. It is listed only if it changes.
    .filter(({ old, fresh }) => (isDefinition(row) ? `${old}` !== `${fresh}` : old.length + fresh.length));
  return (
    <div class="row-diff">
      <div class="row">
        <Badge tone={TONES[row.action]}>{words[row.action]}</Badge>
        <code>{[row.table, ...Object.values(row.key)].join(" / ")}</code>
      </div>
      <dl>
        {fields.map(({ name, old, fresh }) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <Lines old={old} fresh={fresh} />
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

function Lines({ old, fresh }: { old: string[]; fresh: string[] }) {
  const [had, has] = [new Set(old), new Set(fresh)];
  const isAlike = had.size === has.size && old.every((line) => has.has(line)); // reordered, or masked
  return (
    <>
      {old.map((line, index) => (isAlike || !has.has(line)) && <del key={index}>{line}</del>)}
      {fresh.map((line, index) =>
        isAlike || !had.has(line) ? <ins key={index}>{line}</ins> : <span key={index}>{line}</span>,
      )}
    </>
  );
}

const isDefinition = (row: Row) => row.table === "declarations";

/** A definition is stored as one text, whose own keys are what a reader compares. */
function fieldsOf(row: Row, side: Row["before"]) {
  const fields = isDefinition(row) && side?.body ? JSON.parse(String(side.body)) : side;
  return new Map<string, unknown>(Object.entries(fields ?? {}));
}

function linesOf(value: unknown): string[] {
  if (value === null || value === undefined || value === "") return [];
  if (typeof value === "string") return value.split("\n");
  return [value].flat().map((item) => (typeof item === "string" ? item : JSON.stringify(item)));
}
