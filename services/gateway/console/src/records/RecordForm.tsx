import { useState } from "preact/hooks";
import type { Schema } from "../api/document";
import { useAnswer } from "../api/hooks";
import { Checklist } from "../forms/Checklist";
import { Control, type ControlProps } from "../forms/Control";
import { Form, type Values } from "../forms/Form";
import { Failure } from "../ui/Notices";
import { common } from "../ui/words";
import { type Field, fieldsOf, nameOf, type Usable } from "./fields";
import { useObject } from "./Value";

interface Props {
  object: Usable;
  initial: Values;
  verb?: string;
  onSubmit: (changes: Values) => Promise<unknown>;
  onCancel: () => void;
}

export function RecordForm({ object, ...rest }: Props) {
  const fields = fieldsOf(object);
  // A default is only a new record's first value: an emptied field does not go back to it.
  const properties = fields.map(({ name, schema }) => [name, { ...schema, default: undefined }]);
  const schema: Schema = { ...object.schema, properties: Object.fromEntries(properties) };
  const controls = fields.map((field) => [field.name, (props: ControlProps) => control(field, props)]);
  return <Form {...rest} schema={schema} controls={Object.fromEntries(controls)} />;
}

function control({ schema, reference }: Field, props: ControlProps) {
  if (reference) return <Lookup {...props} reference={reference} />;
  if (schema.format === "date-time") return <Moment {...props} />;
  const options = schema.items?.enum?.map((option) => ({ name: String(option) }));
  return options ? <Checklist {...props} options={options} /> : <Control {...props} />;
}

/** Typed in the browser's zone, and sent with it. */
function Moment({ attributes, value, onChange }: ControlProps) {
  const date = new Date(String(value));
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16);
  return (
    <input
      {...attributes}
      type="datetime-local"
      defaultValue={useState(local ?? "")[0]}
      onInput={({ currentTarget }) => onChange(new Date(currentTarget.value).toJSON())}
    />
  );
}

const MOST_CHOICES = 50;

function Lookup({ reference, ...props }: ControlProps & { reference: string }) {
  const { attributes, value, onChange } = props;
  const [search, setSearch] = useState("");
  const other = useObject(reference);
  const asked = other &&
    other.may.read !== "none" && { objectName: reference, fields: [other.titleField ?? "id"] };
  const found = useAnswer("query_records", asked ? { ...asked, search, limit: MOST_CHOICES } : null, {
    keep: true,
  });
  const chosen = useAnswer(
    "query_records",
    asked && value ? { ...asked, where: JSON.stringify({ id: value }) } : null,
  );
  const rows = [
    ...(value ? [chosen.data?.items[0] ?? { id: String(value) }] : []),
    ...(found.data?.items ?? []),
  ];
  const names = new Map(rows.map((row) => [row.id, nameOf(row, other)]));
  return (
    <div class="lookup">
      <select
        {...attributes}
        value={String(value ?? "")}
        onInput={(event) => onChange(event.currentTarget.value || null)}
      >
        <option value="" />
        {[...names].map(([id, name]) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </select>
      {(search || (found.data?.total ?? 0) > MOST_CHOICES) && (
        <input
          type="search"
          aria-label={`${common.search}: ${props.schema.title}`}
          placeholder={common.search}
          onInput={(event) => setSearch(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
        />
      )}
      <Failure error={found.error} />
    </div>
  );
}
