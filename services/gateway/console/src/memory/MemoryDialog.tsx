import type { Shapes } from "../api/client";
import { Control, type ControlProps, oneOf } from "../forms/Control";
import { OperationForm } from "../forms/Form";
import { Dialog } from "../ui/Dialog";
import { toast } from "../ui/toasts";
import { common } from "../ui/words";
import { words } from "./words";

export const CATEGORIES: Shapes["Memory"]["category"][] = ["preference", "knowledge", "decision", "pattern"];

const controls = {
  content: (props: ControlProps) => (
    <Control {...props} kind="prose" attributes={{ ...props.attributes, required: true }} />
  ),
  category: (props: ControlProps) => oneOf(CATEGORIES.map((category) => [category, words[category]]))(props),
};

export function MemoryDialog({ memory, onClose }: { memory?: Shapes["Memory"]; onClose: () => void }) {
  function onDone() {
    toast(common.saved);
    onClose();
  }
  const shared = { fields: ["content", "category"], labels: words, controls, onDone, onCancel: onClose };
  return (
    <Dialog title={memory ? words.edit : words.add} onClose={onClose}>
      {memory ? (
        <OperationForm {...shared} operation="update_memory" fixed={{ id: memory.id }} initial={memory} />
      ) : (
        <OperationForm
          {...shared}
          operation="create_memory"
          initial={{ category: CATEGORIES[0] }}
          hints={{ content: words.example }}
        />
      )}
    </Dialog>
  );
}
