import { CircleCheck, CircleHelp, CircleX } from "lucide-preact";
import type { Shapes } from "../api/client";
import { routeOf } from "../api/document";
import { refresh, useAnswer } from "../api/hooks";
import { useMe } from "../api/session";
import { Control } from "../forms/Control";
import { Form, type Values } from "../forms/Form";
import { FactList } from "../ui/FactList";
import { useFilters } from "../ui/filters";
import { Empty, Loaded } from "../ui/Notices";
import { InApp } from "./AccessPage";
import { about } from "./about";
import { Ids, pick } from "./kind";
import { Requirement } from "./rules";
import { sources } from "./sources";
import { words } from "./words";

const FIELDS = ["username", "action", "resName"];

export default function Explain() {
  return <InApp>{(app) => <Question app={app} />}</InApp>;
}

function Question({ app }: { app: string }) {
  const me = useMe();
  const { filters, setFilters } = useFilters();
  const { username = me.user.username, action = "GET", resName } = filters;
  const answer = useAnswer("explain_access", resName ? { appID: app, username, action, resName } : null);

  async function ask(changes: Values) {
    setFilters(changes as Record<string, string>);
    await refresh();
  }

  return (
    <div class="access-explain">
      <Form
        schema={{ ...routeOf("explain_access").body, required: FIELDS }}
        fields={FIELDS}
        hints={{ username: "", action: "", resName: "" }}
        initial={{ username, action, resName }}
        labels={{ username: words.userID, action: words.action, resName: words.resName }}
        controls={{
          username: pick(sources.usernames, app),
          resName: (props) => <Control {...props} kind="line" />,
        }}
        verb={words.explain}
        onSubmit={ask}
      />
      <div class="card stack" aria-live="polite">
        {resName ? (
          <Loaded query={answer}>{(found) => <Verdict {...found} />}</Loaded>
        ) : (
          <Empty icon={CircleHelp} title={about.explain} />
        )}
      </div>
    </div>
  );
}

function Verdict({ allowed, reason, rule, rolesWithPermission: roles }: Shapes["Explanation"]) {
  const Icon = allowed ? CircleCheck : CircleX;
  return (
    <>
      <h2 class={`access-verdict ${allowed ? "allowed" : ""}`}>
        <Icon size={18} aria-hidden />
        {allowed ? words.allowed : words.refused}
      </h2>
      <p>{reason}</p>
      {rule && (
        <FactList
          facts={[
            [words.rule, <code key="rule">{`${rule.action} ${rule.name}`}</code>],
            [words.matchType, words[rule.matchType as Shapes["Resource"]["matchType"]]],
            [words.permID, <Requirement key="needs" permID={rule.permID} />],
            [words.rolesWithIt, roles.length > 0 && <Ids ids={roles} most={30} />],
          ]}
        />
      )}
      <small>{about.asOfNow}</small>
    </>
  );
}
