// The control for any part of a definition: a picker, a group of keys, a list of groups or a plain value.

import { Plus, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { Checklist } from "../../forms/Checklist";
import { Control, type ControlProps } from "../../forms/Control";
import type { Values } from "../../forms/Form";
import { Button } from "../../ui/Button";
import { hintFor, labelFor } from "./labels";
import { pickerFor } from "./pickers";
import { words } from "./words";

type Props = ControlProps & { path: string };

export function Part({ path, ...props }: Props) {
  const { items, properties } = props.schema;
  // A query's `orderBy` may have been written as objects, which lines of text cannot hold.
  const [isJson] = useState(Array.isArray(props.value) && props.value.some((one) => typeof one === "object"));
  const Picker = pickerFor(path);
  if (Picker) return <Picker {...props} />;
  if (properties) return <Group {...props} path={path} />;
  if (items?.properties) return <Rows {...props} path={path} />;
  if (items?.enum) return <Checklist {...props} options={items.enum.map((one) => ({ name: String(one) }))} />;
  return <Control {...props} kind={isJson ? "json" : undefined} />;
}

const NOT_TEXT = ["number", "integer", "boolean", "multiselect"];

function Group({ attributes, schema, value, onChange, path }: Props) {
  const values = (value ?? {}) as Values;

  function set(key: string, to: unknown) {
    const kept = Object.entries({ ...values, [key]: to }).filter(([, one]) => one !== null);
    onChange(kept.length ? Object.fromEntries(kept) : null);
  }

  return (
    <fieldset class="keys" aria-label={labelFor(attributes.name)}>
      {Object.entries(schema.properties ?? {}).map(([key, own]) => {
        const id = `${attributes.id}-${key}`;
        const required = schema.required?.includes(key) ?? false;
        const isText = key === "defaultValue" && !NOT_TEXT.includes(String(values.type));
        return (
          <div class="field" key={`${key} ${isText}`}>
            <label id={`${id}-label`} for={id}>
              {labelFor(key)}
            </label>
            <Part
              path={`${path}.${key}`}
              attributes={{
                id,
                name: key,
                required,
                "aria-invalid": false,
                "aria-describedby": `${id}-hint`,
              }}
              schema={isText ? { type: "string" } : own}
              value={values[key]}
              onChange={(to) => set(key, to)}
            />
            <small id={`${id}-hint`}>{key !== "name" && hintFor(key)}</small>
          </div>
        );
      })}
    </fieldset>
  );
}

function Rows({ attributes, schema, value, onChange, path }: Props) {
  // Controls hold their own text, so a row keeps its key when one above it is removed.
  const [rows, setRows] = useState(
    ((value ?? []) as Values[]).map((values, key) => ({ key, values, isNew: false })),
  );

  function change(to: typeof rows) {
    setRows(to);
    onChange(to.map(({ values }) => values));
  }

  const add = () => change([...rows, { key: (rows.at(-1)?.key ?? 0) + 1, values: {}, isNew: true }]);
  return (
    <fieldset class="rows" aria-label={labelFor(attributes.name)}>
      {rows.map((row) => (
        <details key={row.key} open={row.isNew}>
          <summary>
            <code>{String(row.values.name ?? row.values.field ?? "…")}</code>{" "}
            {String(row.values.type ?? row.values.operator ?? row.values.function ?? "")}
          </summary>
          <Group
            attributes={{ ...attributes, id: `${attributes.id}-${row.key}` }}
            path={path}
            schema={schema.items ?? {}}
            value={row.values}
            onChange={(to) =>
              change(rows.map((one) => (one === row ? { ...row, values: (to ?? {}) as Values } : one)))
            }
          />
          <Button kind="quiet" icon={Trash2} onClick={() => change(rows.filter((one) => one !== row))}>
            {words.remove}
          </Button>
        </details>
      ))}
      <Button icon={Plus} onClick={add}>
        {words.add}
      </Button>
    </fieldset>
  );
}
