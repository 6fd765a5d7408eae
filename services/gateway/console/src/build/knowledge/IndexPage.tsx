import { FileText, Settings2, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { useLocation, useParams } from "wouter-preact";
import { type Answer, call, type Shapes } from "../../api/client";
import { refresh, useAnswer, write } from "../../api/hooks";
import { may, useMe } from "../../api/session";
import { Button } from "../../ui/Button";
import { Confirm } from "../../ui/Dialog";
import { useFilters } from "../../ui/filters";
import { count, moment } from "../../ui/format";
import { Empty, Loaded } from "../../ui/Notices";
import { Page } from "../../ui/Page";
import { type Column, PAGE_SIZE, Pager, Table } from "../../ui/Table";
import { common } from "../../ui/words";
import { titles } from "../titles";
import { IndexDialog } from "./IndexDialog";
import { TrialSearch } from "./TrialSearch";
import { Uploads } from "./Uploads";
import { labels, readers, words } from "./words";

export default function IndexPage() {
  const { index = "" } = useParams();
  const [, navigate] = useLocation();
  const me = useMe();
  const [doing, setDoing] = useState<"change" | "delete">();
  const close = () => setDoing(undefined);
  const found = useAnswer("list_indexes", {}).data?.items.find(({ name }) => name === index);
  const documents = useAnswer("list_documents", { index });

  async function remove() {
    await call("delete_index", { index });
    navigate("/build/knowledge", { replace: true });
    setTimeout(refresh); // once this page has gone, or it would ask for what was deleted
  }

  return (
    <Page
      title={index}
      back={{ href: "/build/knowledge", title: titles.knowledge }}
      actions={
        found &&
        may(me, "put_index") && (
          <>
            <Button icon={Trash2} label={common.delete} onClick={() => setDoing("delete")} />
            <Button icon={Settings2} onClick={() => setDoing("change")}>
              {words.settings}
            </Button>
          </>
        )
      }
    >
      {found?.description && <p class="muted">{found.description}</p>}
      <Loaded query={documents}>
        {(listed) => (
          <>
            {may(me, "put_document") && <Uploads index={index} />}
            {listed.total ? (
              <Documents index={index} listed={listed} />
            ) : (
              <Empty icon={FileText} title={words.noDocuments} />
            )}
          </>
        )}
      </Loaded>
      {doing === "change" && <IndexDialog index={found} onClose={close} />}
      {doing === "delete" && (
        <Confirm title={words.deleteIt(index)} act={remove} onClose={close}>
          {words.withDocuments}
        </Confirm>
      )}
    </Page>
  );
}

function Documents({ index, listed }: { index: string; listed: Answer<"list_documents"> }) {
  const { page } = useFilters();
  const [doomed, setDoomed] = useState<string>();
  const manages = may(useMe(), "delete_document");
  const columns: (Column<Shapes["KnowledgeDocument"]> | false)[] = [
    { title: words.document, cell: (row) => row.name },
    { title: words.passages, cell: (row) => count(row.passages) },
    Boolean(listed.embeddingModel) && {
      title: words.embedded,
      cell: (row) => count(row.embedded),
      class: "minor",
    },
    { title: words.size, cell: (row) => `${count(Math.ceil(row.size / 1000))} kB`, class: "minor" },
    manages && { title: labels.access, cell: (row) => readers(row.access), class: "minor" },
    { title: words.updated, cell: (row) => moment(row.updateTime), class: "minor" },
  ];
  const deleteButton = ({ name }: { name: string }) => (
    <Button icon={Trash2} label={`${common.delete}: ${name}`} onClick={() => setDoomed(name)} />
  );
  return (
    <>
      <TrialSearch index={index} />
      <Table
        label={words.documents}
        columns={columns.filter((column) => column !== false)}
        rows={listed.items.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)}
        keyOf={(row) => row.name}
        actions={manages ? deleteButton : undefined}
      />
      <Pager total={listed.total} />
      {doomed && (
        <Confirm
          title={words.deleteIt(doomed)}
          act={() => write("delete_document", { index, name: doomed })}
          onClose={() => setDoomed(undefined)}
        >
          {words.forGood}
        </Confirm>
      )}
    </>
  );
}
