import "./account.css";
import { LogOut } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { send } from "../api/client";
import { useAction } from "../api/hooks";
import { signOut, useMe } from "../api/session";
import { Button } from "../ui/Button";
import { Download } from "../ui/Download";
import { Badge, Failure } from "../ui/Notices";
import { Page } from "../ui/Page";
import { Keys } from "./Keys";
import { PasswordDialog } from "./PasswordDialog";
import { Preferences } from "./Preferences";
import { words } from "./pageWords";

export default function Account() {
  const me = useMe();
  const [isChanging, setChanging] = useState(false);
  const leaving = useAction(signOut);
  return (
    <Page title={words.account}>
      <div class="account narrow">
        <div class="card settings">
          <Setting
            title={me.user.nickname}
            about={
              <>
                {me.user.username} <Badge>{words[me.tier]}</Badge>
              </>
            }
          >
            <Button icon={LogOut} onClick={() => leaving.mutate()}>
              {words.signOut}
            </Button>
          </Setting>
          <Setting title={words.password} about={words.aboutPassword}>
            <Button onClick={() => setChanging(true)}>{words.changePassword}</Button>
          </Setting>
          <Setting title={words.looks} about={words.aboutLooks}>
            <Preferences />
          </Setting>
          <Setting title={words.data} about={words.aboutData}>
            <Download
              file={`deputy-${me.user.username}.jsonl`}
              get={() => send("export_user", { id: me.user.id })}
              check={requireEnd}
            >
              {words.download}
            </Download>
          </Setting>
        </div>
        <Failure error={leaving.error} />
        <Keys />
      </div>
      {isChanging && <PasswordDialog onClose={() => setChanging(false)} />}
    </Page>
  );
}

function Setting(props: { title: string; about: ComponentChildren; children: ComponentChildren }) {
  return (
    <div class="row">
      <div class="about">
        <h2>{props.title}</h2>
        <small>{props.about}</small>
      </div>
      {props.children}
    </div>
  );
}

const TAIL_BYTES = 200;

async function requireEnd(file: Blob) {
  if (!/\n\{"type": ?"end".*\n?$/.test(await file.slice(-TAIL_BYTES).text())) throw new Error(words.cutShort);
}
