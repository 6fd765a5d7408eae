import "./account.css";
import { Download, LogOut } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { send } from "../api/client";
import { useAction } from "../api/hooks";
import { type Me, signOut, useMe } from "../api/session";
import { Button } from "../ui/Button";
import { Badge, Failure } from "../ui/Notices";
import { Page } from "../ui/Page";
import { Keys } from "./Keys";
import { PasswordDialog } from "./PasswordDialog";
import { Preferences } from "./Preferences";
import { words } from "./pageWords";

export default function Account() {
  const me = useMe();
  const [isChanging, setChanging] = useState(false);
  const [leaving, download] = [useAction(signOut), useAction(() => downloadData(me))];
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
            <Button icon={Download} disabled={download.isPending} onClick={() => download.mutate()}>
              {words.download}
            </Button>
          </Setting>
        </div>
        <Failure error={leaving.error ?? download.error} />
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
const KEEP_SECONDS = 60;

async function downloadData({ user }: Me) {
  const file = await (await send("export_user", { id: user.id })).blob();
  // An export that fails midway has already answered 200.
  if (!/\n\{"type": ?"end".*\n?$/.test(await file.slice(-TAIL_BYTES).text())) throw new Error(words.cutShort);
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: `deputy-${user.username}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_SECONDS * 1000);
}
