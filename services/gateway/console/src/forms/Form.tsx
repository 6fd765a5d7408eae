import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { type Answer, type Arguments, type Name, Refusal } from "../api/client";
import { routeOf, type Schema } from "../api/document";
import { useAction, write } from "../api/hooks";
import { Button } from "../ui/Button";
import { Failure } from "../ui/Notices";
import { common } from "../ui/words";
import { Control, type ControlProps } from "./Control";
import { plain } from "./fields";

export type Values = Record<string, unknown>;

interface Appearance {
  /** The fields to show, in order. All of them by default. */
  fields?: string[];
  /** Shown only once "more" is opened. */
  more?: { title: string; fields: string[] };
  initial?: Values;
  /** Translations by field name. Without one, a field has its schema's title or its name. */
  labels?: object;
  hints?: object;
  controls?: Record<string, (props: ControlProps) => ComponentChildren>;
  verb?: string;
  onCancel?: () => void;
}

interface Props extends Appearance {
  schema: Schema;
  /** Gets the fields that were changed, with null for one that was emptied. If it throws, the form says why. */
  onSubmit: (changes: Values) => Promise<unknown>;
}

export function Form({ schema, initial = {}, onSubmit, onCancel, ...looks }: Props) {
  const [changes, setChanges] = useState<Values>({});
  const id = useId();
  const saving = useAction(() =>
    onSubmit(
      Object.fromEntries(
        Object.entries(changes).filter(([name, value]) => value !== null || Object.hasOwn(initial, name)),
      ),
    ),
  );
  const blamed = saving.error instanceof Refusal ? saving.error.field?.split(".") : undefined;

  function field(name: string) {
    const own = plain(schema.properties?.[name] ?? {}, schema);
    const hint = wordFor(looks.hints, name) ?? own.description;
    const props: ControlProps = {
      attributes: {
        id: `${id}-${name}`,
        name,
        required: schema.required?.includes(name) ?? false,
        "aria-invalid": blamed?.includes(name) ?? false,
        "aria-describedby": `${id}-${name}-hint`,
      },
      schema: own,
      value: Object.hasOwn(changes, name) ? changes[name] : wordFor(initial, name),
      onChange: (value) => setChanges((before) => ({ ...before, [name]: value })),
    };
    const control = wordFor<(props: ControlProps) => ComponentChildren>(looks.controls, name);
    return (
      <div class="field" key={name}>
        <label id={`${props.attributes.id}-label`} for={props.attributes.id}>
          {wordFor(looks.labels, name) ?? own.title ?? name}
        </label>
        {control ? control(props) : <Control {...props} />}
        <small id={props.attributes["aria-describedby"]}>{hint}</small>
      </div>
    );
  }

  function submit(event: Event) {
    event.preventDefault();
    if (!saving.isPending) saving.mutate();
  }

  return (
    <form class="form" onSubmit={submit} onInvalidCapture={unfold}>
      {(looks.fields ?? Object.keys(schema.properties ?? {})).map(field)}
      {looks.more && (
        <details>
          <summary>{looks.more.title}</summary>
          <div class="form">{looks.more.fields.map(field)}</div>
        </details>
      )}
      <Failure error={saving.error} />
      <div class="buttons">
        {onCancel && <Button onClick={onCancel}>{common.cancel}</Button>}
        <Button kind="primary" type="submit" aria-busy={saving.isPending}>
          {looks.verb ?? common.save}
        </Button>
      </div>
    </form>
  );
}

/** The browser cannot point at a field that is folded away, and would refuse to save without a word. */
function unfold({ target }: Event) {
  for (let part = target as Element | null; part; part = part.parentElement) {
    if (part instanceof HTMLDetailsElement) part.open = true;
  }
}

/** A user's field may be called `constructor`. */
function wordFor<T = string>(table: object | undefined, name: string) {
  return table && Object.hasOwn(table, name) ? (table as Record<string, T>)[name] : undefined;
}

interface OperationProps<N extends Name> extends Appearance {
  operation: N;
  /** Arguments that are sent and not shown, such as the id of the row being changed. */
  fixed?: Partial<Arguments<N>>;
  onDone?: (answer: Answer<N>) => void;
}

/** A form made from an operation's own schema. */
export function OperationForm<N extends Name>({
  operation,
  fixed = {},
  onDone,
  ...looks
}: OperationProps<N>) {
  const schema = routeOf(operation).body;
  const fields = Object.keys(schema.properties ?? {}).filter(
    (name) => !(name in fixed) && !looks.more?.fields.includes(name),
  );
  const needed = Object.fromEntries((schema.required ?? []).map((name) => [name, looks.initial?.[name]]));
  const submit = (changes: Values) =>
    write(operation, { ...needed, ...changes, ...fixed } as Arguments<N>).then(onDone);
  return <Form fields={fields} {...looks} schema={schema} onSubmit={submit} />;
}
