import { useState } from "preact/hooks";
import type { Arguments, Name } from "../api/client";
import { routeOf } from "../api/document";
import { write } from "../api/hooks";
import { Form, type Values } from "../forms/Form";
import { Dialog } from "../ui/Dialog";
import { toast } from "../ui/toasts";
import { common } from "../ui/words";
import type { Kind } from "./kind";
import { NewPassword } from "./secrets";
import { words } from "./words";

interface Props<Row> {
  kind: Kind<Row>;
  app: string;
  /** None for a new one. */
  row?: Row;
  onClose: () => void;
}

export function Editor<Row extends object>({ kind, app, row, onClose }: Props<Row>) {
  const [password, setPassword] = useState<string>();
  const operation = kind.operations[row ? "update" : "create"];
  const schema = routeOf(operation).body;
  const fixed = { appID: app || undefined, ...(row ? { [kind.key]: row[kind.key] } : {}) };
  const fields = kind.fields.filter((name) => schema.properties?.[name] && !(name in fixed));
  const controls = kind.controls?.(app, row) ?? {};
  // What a new row needs cannot be cleared from an old one.
  const required = routeOf(kind.operations.create).body.required;

  async function save(touched: Values) {
    // Sending a value that was typed and put back would overwrite someone else's change to it.
    const isSame = (name: string) =>
      JSON.stringify(touched[name]) === JSON.stringify((row as Values | undefined)?.[name]);
    const changes = Object.fromEntries(Object.entries(touched).filter(([name]) => !isSame(name)));
    if (row && !Object.keys(changes).length) return onClose();
    const given = { ...(row ? {} : kind.defaults), ...changes, ...fixed };
    await kind.check?.(given, row);
    const answer = (await write(operation, given as Arguments<Name>)) as { password?: string };
    if (answer.password && !changes.password) return setPassword(answer.password);
    toast(common.saved);
    onClose();
  }

  if (password) return <NewPassword password={password} onClose={onClose} />;
  return (
    <Dialog title={row ? words.editOne(kind.nameOf(row)) : words.newOne(kind.noun)} onClose={onClose}>
      <Form
        schema={{ ...schema, required }}
        fields={fields}
        more={kind.more}
        initial={(row as Values | undefined) ?? kind.defaults}
        labels={Object.fromEntries(
          [...fields, ...(kind.more?.fields ?? [])].map((name) => [
            name,
            kind.labels?.[name] ?? words[name as "id"],
          ]),
        )}
        hints={kind.hints}
        controls={controls}
        verb={row ? common.save : common.create}
        onSubmit={save}
        onCancel={onClose}
      />
    </Dialog>
  );
}
