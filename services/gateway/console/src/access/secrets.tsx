import { KeyRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { call } from "../api/client";
import { useAction, write } from "../api/hooks";
import { may, useMe } from "../api/session";
import { Button } from "../ui/Button";
import { Copyable } from "../ui/Copy";
import { Confirm, Dialog } from "../ui/Dialog";
import { Failure } from "../ui/Notices";
import { words } from "./words";

export function NewPassword({ password, onClose }: { password: string; onClose: () => void }) {
  return (
    <Dialog title={words.newPassword} onClose={onClose}>
      <p>{words.shownOnce}</p>
      <Copyable text={password} />
    </Dialog>
  );
}

export function ResetPassword({ id, name }: { id: number; name: string }) {
  const [isAsking, setAsking] = useState(false);
  const [password, setPassword] = useState<string>();
  if (!may(useMe(), "reset_user_password")) return null;
  const reset = async () => setPassword((await write("reset_user_password", { id })).password);
  return (
    <>
      <Button icon={KeyRound} label={words.resetFor(name)} onClick={() => setAsking(true)} />
      {isAsking && (
        <Confirm title={words.resetFor(name)} verb={words.reset} act={reset} onClose={() => setAsking(false)}>
          {words.resetHelp}
        </Confirm>
      )}
      {password && !isAsking && <NewPassword password={password} onClose={() => setPassword(undefined)} />}
    </>
  );
}

export function ShowSecret({ id, name }: { id: string; name: string }) {
  const showing = useAction(() => call("get_application_secret", { id }));
  if (!may(useMe(), "get_application_secret")) return null;
  const { data, error } = showing;
  return (
    <>
      <Button icon={KeyRound} label={words.secretOf(name)} onClick={() => showing.mutate()} />
      {(data || error) && (
        <Dialog title={words.secretOf(name)} onClose={showing.reset}>
          <Failure error={error} />
          {data && (data.secret ? <Copyable text={data.secret} /> : <p>{words.noSecret}</p>)}
        </Dialog>
      )}
    </>
  );
}
