import { useState } from "preact/hooks";
import type { Schema } from "../../api/document";
import { useAnswer } from "../../api/hooks";
import type { ControlProps } from "../../forms/Control";
import { Form, type Values } from "../../forms/Form";
import { Loaded } from "../../ui/Notices";
import { common } from "../../ui/words";
import { KINDS, type Kind } from "./kinds";
import { hints, labels } from "./labels";
import { Part } from "./Part";
import { expanded } from "./schemas";
import { words } from "./words";

interface Props {
  kind: Kind;
  stored?: Values;
  onSubmit: (changes: Values) => Promise<unknown>;
}

export function DefinitionForm(props: Props) {
  const described = useAnswer("describe_metadata", { kind: props.kind });
  return (
    <div class="definition">
      <Loaded query={described}>
        {(answer) =>
          "schemas" in answer && <OfType {...props} schemas={answer.schemas.map((one) => expanded(one))} />
        }
      </Loaded>
    </div>
  );
}

const typeOf = (schema: Schema) => schema.properties?.type?.const;

/** An action has one schema for each of its types. */
function OfType({ schemas, ...props }: Props & { schemas: Schema[] }) {
  const [type, setType] = useState(props.stored?.type);
  const schema = schemas.find((one) => typeOf(one) === type) ?? schemas[0] ?? {};
  return (
    <>
      {schemas.length > 1 && !props.stored && (
        <div class="field">
          <label for="definition-type">{labels.type}</label>
          <select id="definition-type" onInput={(event) => setType(event.currentTarget.value)}>
            {schemas.map(typeOf).map((one) => (
              <option key={one}>{String(one)}</option>
            ))}
          </select>
        </div>
      )}
      <Fields key={type} {...props} schema={schema} />
    </>
  );
}

function Fields({ kind, stored, schema, onSubmit }: Props & { schema: Schema }) {
  const { properties = {}, required = [] } = schema;
  const keys = Object.keys(properties).filter(
    (key) => !properties[key]?.const && !(stored && key === "name"),
  );
  const main = KINDS[kind].main.split(" ").filter((key) => keys.includes(key));
  const controls = keys.map((key) => [
    key,
    (props: ControlProps) => <Part {...props} path={`${kind}.${key}`} />,
  ]);
  const emptyLists = required.filter((key) => properties[key]?.type === "array").map((key) => [key, []]);
  const base = stored ? {} : { type: typeOf(schema), ...Object.fromEntries(emptyLists) };
  return (
    <Form
      schema={{ ...schema, required: required.filter((key) => key !== "name") }}
      fields={main}
      more={{ title: words.more, fields: keys.filter((key) => !main.includes(key)) }}
      initial={stored}
      labels={labels}
      hints={hints}
      controls={Object.fromEntries(controls)}
      verb={stored ? common.save : common.create}
      onSubmit={(changes) => onSubmit({ ...base, ...changes })}
    />
  );
}
