import { Upload } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { type Answer, send } from "../../api/client";
import { refresh } from "../../api/hooks";
import { Badge } from "../../ui/Notices";
import { labels, words } from "./words";

interface Result {
  file: File;
  state: "waiting" | "added" | "failed";
  note?: string;
}

const TONES = { waiting: undefined, added: "good", failed: "bad" } as const;

export function Uploads({ index }: { index: string }) {
  const [results, setResults] = useState<Result[]>([]);
  const [isOver, setOver] = useState(false);
  const [access, setAccess] = useState("");
  const queue = useRef(Promise.resolve());

  async function upload(file: File): Promise<Result> {
    try {
      const readers = access.split(",").filter((who) => who.trim());
      const where = { index, name: file.name, access: readers.length ? readers : undefined };
      const stored: Answer<"put_document"> = await (await send("put_document", where, { body: file })).json();
      const blank = stored.pagesWithoutText.join(", ");
      void refresh();
      return { file, state: "added", note: blank && words.blankPages(blank) };
    } catch (error) {
      return { file, state: "failed", note: (error as Error).message };
    }
  }

  /** One at a time, since the server reads only a few at once. */
  function add(files: Iterable<File>) {
    for (const file of files) {
      setResults((all) => [...all.filter((one) => one.file.name !== file.name), { file, state: "waiting" }]);
      queue.current = queue.current.then(async () => {
        const result = await upload(file);
        setResults((all) => all.map((one) => (one.file === file ? result : one)));
      });
    }
  }

  function onDrag(event: DragEvent) {
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") add(event.dataTransfer?.files ?? []);
  }

  function choose(input: HTMLInputElement) {
    add(input.files ?? []);
    input.value = ""; // so that the same file can be chosen again
  }

  return (
    <div class="uploads">
      <label class={`drop ${isOver ? "over" : ""}`} onDragOver={onDrag} onDragLeave={onDrag} onDrop={onDrag}>
        <Upload size={20} strokeWidth={1.5} aria-hidden />
        {words.drop}
        <small>{words.kinds}</small>
        <input class="unseen" type="file" multiple onChange={(event) => choose(event.currentTarget)} />
      </label>
      <details>
        <summary>{words.restrict}</summary>
        <input
          aria-label={labels.access}
          placeholder="ann, hr-app/read_pay"
          onInput={(event) => setAccess(event.currentTarget.value)}
        />
      </details>
      <ul aria-label={words.uploads} aria-live="polite">
        {results.map(({ file, state, note }) => (
          <li key={file.name}>
            <Badge tone={TONES[state]}>{words[state]}</Badge> {file.name} <small>{note}</small>
          </li>
        ))}
      </ul>
    </div>
  );
}
