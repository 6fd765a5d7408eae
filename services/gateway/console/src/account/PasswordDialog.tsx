import { type Arguments, Refusal } from "../api/client";
import { routeOf } from "../api/document";
import { write } from "../api/hooks";
import { filledAs } from "../forms/Control";
import { Form, type Values } from "../forms/Form";
import { Dialog } from "../ui/Dialog";
import { toast } from "../ui/toasts";
import { words } from "./pageWords";

const controls = { oldPassword: filledAs("current-password") };

export function PasswordDialog({ onClose }: { onClose: () => void }) {
  const { properties, required = [], ...rest } = routeOf("change_own_password").body;
  const schema = {
    ...rest,
    properties: { ...properties, again: { ...properties?.newPassword } },
    required: [...required, "again"],
  };

  async function change({ again, ...given }: Values) {
    if (again !== given.newPassword) throw new Refusal(words.notTheSame, 400, "", "again");
    await write("change_own_password", given as Arguments<"change_own_password">);
    toast(words.passwordChanged);
    onClose();
  }

  return (
    <Dialog title={words.changePassword} onClose={onClose}>
      <Form schema={schema} labels={words} controls={controls} onSubmit={change} onCancel={onClose} />
    </Dialog>
  );
}
