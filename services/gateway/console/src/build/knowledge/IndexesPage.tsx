import { BookOpen, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import type { Shapes } from "../../api/client";
import { useAnswer } from "../../api/hooks";
import { may, useMe } from "../../api/session";
import { Button } from "../../ui/Button";
import { Empty, Loaded } from "../../ui/Notices";
import { Page } from "../../ui/Page";
import { type Column, Table } from "../../ui/Table";
import { titles } from "../titles";
import { IndexDialog, pathOf } from "./IndexDialog";
import { TrialSearch } from "./TrialSearch";
import { labels, readers, words } from "./words";

export default function IndexesPage() {
  const [, navigate] = useLocation();
  const [isAdding, setAdding] = useState(false);
  const indexes = useAnswer("list_indexes", {});
  const manages = may(useMe(), "put_index");
  const columns: Column<Shapes["KnowledgeIndex"]>[] = [
    { title: labels.index, cell: (index) => index.name },
    { title: labels.description, cell: (index) => index.description },
    { title: labels.topics, cell: (index) => index.topics.join(", "), class: "minor" },
  ];
  if (manages) columns.push({ title: labels.access, cell: (index) => readers(index.access), class: "minor" });
  return (
    <Page
      title={titles.knowledge}
      actions={
        manages && (
          <Button kind="primary" icon={Plus} onClick={() => setAdding(true)}>
            {words.newIndex}
          </Button>
        )
      }
    >
      <Loaded query={indexes}>
        {({ items }) =>
          items.length ? (
            <>
              <TrialSearch />
              <Table
                label={titles.knowledge}
                columns={columns}
                rows={items}
                keyOf={(index) => index.name}
                onOpen={(index) => navigate(pathOf(index.name))}
              />
            </>
          ) : (
            <Empty icon={BookOpen} title={words.none}>
              {words.about}
            </Empty>
          )
        }
      </Loaded>
      {isAdding && <IndexDialog onClose={() => setAdding(false)} />}
    </Page>
  );
}
