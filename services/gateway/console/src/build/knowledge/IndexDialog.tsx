import { useLocation } from "wouter-preact";
import { call, Refusal, type Shapes } from "../../api/client";
import { routeOf } from "../../api/document";
import { write } from "../../api/hooks";
import { Form, type Values } from "../../forms/Form";
import { Dialog } from "../../ui/Dialog";
import { common } from "../../ui/words";
import { hints, labels, words } from "./words";

export const pathOf = (index: string) => `/build/knowledge/${encodeURIComponent(index)}`;

/** Makes an index, or changes the one given. */
export function IndexDialog({ index, onClose }: { index?: Shapes["KnowledgeIndex"]; onClose: () => void }) {
  const [, navigate] = useLocation();
  const body = routeOf("put_index").body;
  const schema = {
    ...body,
    properties: { ...body.properties, index: { type: "string" } },
    required: ["index"],
  };

  async function save(changes: Values) {
    const name = index?.name ?? String(changes.index);
    // The same request changes an index, so a name that is taken would change who may read that one.
    const others = index ? [] : (await call("list_indexes", {})).items;
    if (others.some((other) => other.name === name.normalize("NFKC").trim().toLowerCase())) {
      throw new Refusal(words.taken, 409, "", "index");
    }
    const saved = await write("put_index", { ...changes, index: name });
    onClose();
    if (!index) navigate(pathOf(saved.name));
  }

  return (
    <Dialog title={index?.name ?? words.newIndex} onClose={onClose}>
      <Form
        schema={schema}
        fields={[...(index ? [] : ["index"]), "description", "topics", "access"]}
        initial={{ ...index, access: index?.access ?? ["*"] }}
        labels={labels}
        hints={hints}
        verb={index ? common.save : common.create}
        onSubmit={(changes) => save({ ...changes, ...(changes.description === null && { description: "" }) })}
        onCancel={onClose}
      />
    </Dialog>
  );
}
