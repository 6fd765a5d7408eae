import { Link } from "wouter-preact";
import type { Shapes } from "../api/client";
import { useAnswer } from "../api/hooks";
import { moment } from "../ui/format";
import { Badge } from "../ui/Notices";
import { language } from "../ui/preferences";
import { type Field, nameOf, type Row } from "./fields";
import { words } from "./words";

export function useObject(name: string | undefined) {
  return useAnswer("list_usable_objects", {}).data?.items.find((one) => one.name === name);
}

/** A record may hold a value from before its field's type changed, which is shown as it is. */
export function Value({ app, field, value }: { app: Shapes["App"]; field: Field; value: unknown }) {
  const { schema, reference } = field;
  if (value === null || value === undefined) return null;
  if (reference && (value as Row).id) return <Pointer app={app} reference={reference} row={value as Row} />;
  if (typeof value === "boolean") return <>{value ? words.yes : words.no}</>;
  if (typeof value === "number")
    return <>{value.toLocaleString(language.value, { maximumFractionDigits: 20 })}</>;
  if (schema.enum || Array.isArray(value)) {
    return (
      <span class="options">
        {[value].flat().map((option) => (
          <Badge key={option}>{String(option)}</Badge>
        ))}
      </span>
    );
  }
  const text = String(value);
  if (schema.format === "uri" && /^https?:\/\//i.test(text)) {
    return (
      <a href={text} target="_blank" rel="noreferrer">
        {text}
      </a>
    );
  }
  return <>{schema.format === "date-time" && Date.parse(text) ? moment(text) : text}</>;
}

function Pointer({ app, reference, row }: { app: Shapes["App"]; reference: string; row: Row }) {
  const name = nameOf(row, useObject(reference));
  const isReachable = app.objects.includes(reference) && "createTime" in row;
  return isReachable ? (
    <Link href={`/apps/${app.name}/${reference}/${row.id}`}>{name}</Link>
  ) : (
    <span>{name}</span>
  );
}
