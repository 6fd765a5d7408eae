import "./definitions.css";
import { FileText, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link, Redirect, useLocation, useParams } from "wouter-preact";
import { type Answer, call, Refusal, type Shapes } from "../../api/client";
import { refresh, useAnswer, write } from "../../api/hooks";
import type { Values } from "../../forms/Form";
import { Button } from "../../ui/Button";
import { Confirm } from "../../ui/Dialog";
import { Failure, Loading } from "../../ui/Notices";
import { Page } from "../../ui/Page";
import { toast } from "../../ui/toasts";
import { common } from "../../ui/words";
import { ChatLink } from "../ChatLink";
import { Graph } from "../workflows/Graph";
import { DefinitionForm } from "./DefinitionForm";
import { isKind, type Kind, NEW, pathOf } from "./kinds";
import { newOne, plural, words } from "./words";

export default function EditPage() {
  const { kind, name = "" } = useParams();
  if (!isKind(kind)) return <Redirect to={pathOf("agent")} replace />;
  return name === NEW ? (
    <Creating key={kind} kind={kind} />
  ) : (
    <Opening key={`${kind}/${name}`} kind={kind} name={name} />
  );
}

const reveal = (element: Element | null) => element?.scrollIntoView({ block: "nearest" });
const backTo = (kind: Kind) => ({ href: pathOf(kind), title: plural[kind] });

function Creating({ kind }: { kind: Kind }) {
  const [, navigate] = useLocation();
  async function create(definition: Values) {
    const name = definition.name ?? nameFrom(String(definition.label));
    if (!name) throw new Refusal(words.needsName, 400, "", "name");
    const made = await write("create_metadata", { kind, definition: { name, ...definition } });
    toast(common.saved);
    navigate(pathOf(kind, made.name), { replace: true });
  }
  return (
    <Page title={newOne[kind]} back={backTo(kind)}>
      <DefinitionForm kind={kind} onSubmit={create} />
    </Page>
  );
}

function nameFrom(label: string) {
  const letters = label.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return letters
    .replace(/^[^a-z]+/, "")
    .match(/[a-z0-9]+/g)
    ?.join("_");
}

function Opening({ kind, name }: { kind: Kind; name: string }) {
  const { data, error, isFetching, isFetchedAfterMount } = useAnswer("describe_metadata", { kind, name });
  // A form keeps the values that it starts with, so it must not start from a cached copy.
  if (data && "definition" in data && (isFetchedAfterMount || !isFetching)) return <Editing stored={data} />;
  return (
    <Page title={name} back={backTo(kind)}>
      {error ? <Failure error={error} /> : <Loading />}
    </Page>
  );
}

function Editing({ stored: { kind, name, file, definition } }: { stored: Shapes["Definition"] }) {
  const [, navigate] = useLocation();
  const [isDeleting, setDeleting] = useState(false);
  const [effects, setEffects] = useState<Answer<"update_metadata">["effects"]>();
  const label = String(definition.label);

  async function save(changes: Values) {
    setEffects((await write("update_metadata", { kind, name, definition: changes })).effects);
    toast(common.saved);
  }

  async function remove() {
    const done = await call("delete_metadata", { kind, name });
    toast([common.deleted, ...(done.effects ?? [])].join(" · "));
    navigate(pathOf(kind), { replace: true });
    setTimeout(refresh); // once this page has gone, or it would ask for what was deleted
  }

  return (
    <Page
      title={label}
      back={backTo(kind)}
      actions={
        <>
          <Button icon={Trash2} label={common.delete} onClick={() => setDeleting(true)} />
          {kind === "agent" && <ChatLink agent={name} kind="primary" />}
          {kind === "app" && (
            <Link class="button" href={`/apps/${name}`}>
              {words.open}
            </Link>
          )}
        </>
      }
    >
      {file && (
        <p class="definition-note">
          <FileText size={16} aria-hidden />
          {words.fromFile(file)}
        </p>
      )}
      {kind === "flow" && <Graph kind="flow" name={name} />}
      <DefinitionForm kind={kind} stored={definition} onSubmit={save} />
      {effects && (
        <output class="definition-note" ref={reveal}>
          {effects.join("\n")}
        </output>
      )}
      {isDeleting && (
        <Confirm title={words.deleteIt(label)} act={remove} onClose={() => setDeleting(false)}>
          {[kind === "object" ? words.recordsKept : words.atOnce, file && words.comesBack(file)].join(" ")}
        </Confirm>
      )}
    </Page>
  );
}
