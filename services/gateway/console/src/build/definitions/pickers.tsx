// Keys that name other definitions are picked from what exists.

import type { ComponentType } from "preact";
import { useAnswer } from "../../api/hooks";
import { Checklist, type Option } from "../../forms/Checklist";
import type { ControlProps } from "../../forms/Control";

const useChoices = () => useAnswer("list_metadata_choices", {}).data;
const useDefined = () => useAnswer("list_metadata", {}).data?.items ?? [];
const useObjects = () => useDefined().filter(({ kind }) => kind === "object");

const PICKERS: Record<string, ComponentType<ControlProps>> = {
  "agent.skills": (props) => <Checklist {...props} options={useChoices()?.skills ?? []} />,
  "agent.tools": AgentTools,
  "agent.knowledge.indexes": (props) => (
    <Checklist {...props} options={useAnswer("list_indexes", {}).data?.items ?? []} />
  ),
  "skill.tools": (props) => <Checklist {...props} options={useChoices()?.tools ?? []} takesOthers />,
  "app.defaultAgent": (props) => <OneOf {...props} options={useChoices()?.agents ?? []} />,
  "app.objects": (props) => <Checklist {...props} options={useObjects()} />,
  "action.objectName": OneObject,
  "query.objectName": OneObject,
  "object.fields.reference": OneObject,
};

export const pickerFor = (path: string) => PICKERS[path];

/** An agent names each as `{type, name}`. */
function AgentTools({ value, onChange, ...props }: ControlProps) {
  const options = useDefined()
    .filter(({ kind }) => ["action", "query", "flow"].includes(kind))
    .map(({ kind, name, label }) => ({ name: `${kind}/${name}`, label }));
  const chosen = ((value ?? []) as { type: string; name: string }[]).map(
    ({ type, name }) => `${type}/${name}`,
  );
  const choose = (names: unknown) =>
    onChange((names as string[]).map((one) => one.split("/")).map(([type, name]) => ({ type, name })));
  return <Checklist {...props} options={options} value={chosen} onChange={choose} />;
}

function OneObject(props: ControlProps) {
  return <OneOf {...props} options={useObjects()} />;
}

function OneOf({ attributes, value, onChange, options }: ControlProps & { options: Option[] }) {
  const isListed = !value || options.some(({ name }) => name === value);
  return (
    <select
      {...attributes}
      value={String(value ?? "")}
      onInput={(event) => onChange(event.currentTarget.value || null)}
    >
      <option value="" />
      {!isListed && <option>{String(value)}</option>}
      {options.map(({ name, label }) => (
        <option key={name} value={name}>
          {label}
        </option>
      ))}
    </select>
  );
}
