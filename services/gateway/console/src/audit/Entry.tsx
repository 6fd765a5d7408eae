import { Link } from "wouter-preact";
import { titles as accessTitles } from "../access/titles";
import type { Shapes } from "../api/client";
import { useMe } from "../api/session";
import { Copyable } from "../ui/Copy";
import { Dialog } from "../ui/Dialog";
import { FactList } from "../ui/FactList";
import { count, dollars } from "../ui/format";
import { Badge } from "../ui/Notices";
import { language } from "../ui/preferences";
import { words } from "./words";

type LogEntry = Shapes["LogEntry"];

export const OWN_LOGS = ["ai-agent", "ai-chat", "ai-approval", "rbac-console", "audit-erasure"] as const;

export const timeOf = (entry: LogEntry) =>
  new Date(entry.accessTime * 1000).toLocaleString(language.value, {
    dateStyle: "medium",
    timeStyle: "medium",
  });

export function Status({ code }: { code: number }) {
  return <Badge tone={code < 400 ? "good" : code === 401 || code === 403 ? "bad" : "warn"}>{code}</Badge>;
}

export function Entry({ entry, onClose }: { entry: LogEntry; onClose: () => void }) {
  const { appID: app, username, action, resName, matchedResource: rule, runID } = entry;
  const isOwn = entry.userID === String(useMe().user.id);
  const isRefusedCheck = entry.status >= 400 && !entry.erased && !OWN_LOGS.some((log) => log === app);
  const usage = entry.usage?.map(({ model, usage: { input = 0, output = 0, cost } }) => (
    <div key={model}>
      {model}: {words.inAndOut(count(input), count(output))} {cost != null && `· ${dollars(cost)}`}
    </div>
  ));
  return (
    <Dialog title={words.entry(count(entry.id))} onClose={onClose} wide>
      <FactList
        facts={[
          [words.time, timeOf(entry)],
          [words.username, entry.erased ? words.erased : username],
          [words.request, <code key="request">{`${action} ${resName}`}</code>],
          [words.status, <Status key="status" code={entry.status} />],
          [words.rule, rule.permID && `#${rule.id} · ${rule.action} · ${rule.matchType} · ${rule.permID}`],
          [words.log, app],
          [words.application, entry.targetAppID],
          [words.ip, entry.ip],
          [words.viaKey, entry.viaKeyID],
          [words.agent, entry.agent],
          [words.tool, entry.tool],
          [
            words.run,
            runID && isOwn ? <Link href={`/build/runs/${encodeURIComponent(runID)}`}>{runID}</Link> : runID,
          ],
          [words.conversation, entry.sessionID],
          [words.plan, entry.planID],
          [words.decision, [entry.decision, entry.approver].filter(Boolean).join(" · ")],
          [words.tokens, usage],
        ]}
      />
      {entry.keyed && <p class="muted">{words.keyed}</p>}
      <Data title={words.arguments} value={entry.body} />
      <Data title={words.result} value={entry.result} />
      {isRefusedCheck && (
        <div class="buttons">
          <Link
            class="button primary"
            href={`/access/resources/explain?${new URLSearchParams({ app, username, action, resName })}`}
          >
            {accessTitles.explain}
          </Link>
        </div>
      )}
    </Dialog>
  );
}

function Data({ title, value }: { title: string; value: unknown }) {
  const text = JSON.stringify(value ?? {}, null, 2);
  if (text === "{}") return null;
  return (
    <div class="field">
      <h3>{title}</h3>
      <Copyable text={text} />
    </div>
  );
}
