import { batch, signal } from "@preact/signals";
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Shapes } from "../api/client";
import { refresh } from "../api/hooks";

/** A stored message, or one of the running turn. */
export type Entry = Shapes["Message"] & { run_id: string; turn_usage?: Shapes["TokenUsage"] | null };
type Ending = Extract<Shapes["ChatEvent"], { type: "done" | "error" }>;

const BLANK = { text: "", reasoning: "" };

/** The turn that is running, as its events have told it so far. */
export class Answering {
  readonly entries = signal<Entry[]>([]);
  /** The message being written. It changes at most once a frame. */
  readonly draft = signal(BLANK);
  run = "";
  private written = BLANK;
  private frame = 0;

  constructor(question?: string) {
    if (question) this.add({ role: "user", content: question });
  }

  /** Gives the last event, or nothing if the connection broke first. */
  async hear({ body }: Response): Promise<Ending | undefined> {
    const events = body
      ?.pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream())
      .getReader();
    for (;;) {
      const read = await events?.read().catch(() => undefined);
      if (!read?.value) return;
      const event: Shapes["ChatEvent"] = JSON.parse(read.value.data);
      if (event.type === "done" || event.type === "error") return event;
      batch(() => this.apply(event));
    }
  }

  private apply(event: Shapes["ChatEvent"]) {
    switch (event.type) {
      case "start":
        this.run = event.runId;
        this.entries.value = this.entries.value.map((entry) => ({ ...entry, run_id: this.run }));
        break;
      case "text":
      case "reasoning":
        this.written = { ...this.written, [event.type]: this.written[event.type] + event.delta };
        this.frame ||= requestAnimationFrame(() => {
          this.frame = 0;
          this.draft.value = this.written;
        });
        break;
      case "message":
        this.add(event.message);
        this.dropDraft();
        if (event.message.role === "tool" && event.message.wrote) void refresh();
        break;
      case "restart":
        this.dropDraft();
    }
  }

  private add(message: Shapes["Message"]) {
    this.entries.value = [...this.entries.value, { ...message, run_id: this.run }];
  }

  private dropDraft() {
    this.written = BLANK;
    this.draft.value = BLANK;
  }
}
