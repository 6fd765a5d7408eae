import { useLocation } from "wouter-preact";
import type { Shapes } from "../api/client";
import { write } from "../api/hooks";
import { OperationForm } from "../forms/Form";
import { Confirm, Dialog } from "../ui/Dialog";
import { chatNumbered } from "./chats";
import { words } from "./words";

export interface Change {
  kind: "rename" | "delete";
  session: Shapes["Conversation"];
}

export function SessionDialog(props: Change & { current: number; onClose: () => void }) {
  const {
    session: { id, title },
    onClose,
  } = props;
  const [, navigate] = useLocation();

  function renamed(answer: { title: string }) {
    chatNumbered(id).retitle(answer.title);
    onClose();
  }

  async function remove() {
    await write("delete_conversation", { id });
    chatNumbered(id).forget();
    if (id === props.current) navigate("/ai/chat", { replace: true });
  }

  return props.kind === "delete" ? (
    <Confirm title={words.deleteChat} act={remove} onClose={onClose}>
      {words.deleting(title || words.untitled)}
    </Confirm>
  ) : (
    <Dialog title={words.rename} onClose={onClose}>
      <OperationForm
        operation="update_conversation"
        fixed={{ id }}
        fields={["title"]}
        initial={{ title }}
        labels={words}
        onDone={renamed}
        onCancel={onClose}
      />
    </Dialog>
  );
}
