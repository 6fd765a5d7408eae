import { batch, signal } from "@preact/signals";
import { call, Refusal, type Shapes, send } from "../api/client";
import { refresh, write } from "../api/hooks";
import type { Place } from "../shell/place";
import { common } from "../ui/words";
import { Answering } from "./answering";

const PAGE_SIZE = 100;
const TITLE_LENGTH = 48;
const RECONNECTIONS = 8;
const pause = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Chats outlive their pages, since the server stops a turn that nobody listens to. */
const chats = new Map<number, Chat>();

export function chatNumbered(id: number) {
  const chat = chats.get(id) ?? new Chat(id);
  chats.set(id, chat);
  return chat;
}

let unsent: Chat | undefined;

/** The chat page's new chat, which keeps what is typed during a visit to another page. */
export function unsentChat() {
  if (!unsent || unsent.id) unsent = new Chat();
  return unsent;
}

export class Chat {
  /** A new chat has none until its first message is sent. */
  readonly about = signal<Shapes["Conversation"] | undefined>(undefined);
  /** The newest messages, with no gaps. */
  readonly stored = signal<Shapes["StoredMessage"][]>([]);
  readonly hasEarlier = signal(false);
  readonly answering = signal<Answering | undefined>(undefined);
  readonly typed = signal("");
  readonly error = signal<Error | undefined>(undefined);
  private readonly resumed = new Set<string>();
  private queue = Promise.resolve();

  constructor(public id = 0) {}

  /** Reads what is new, and follows a turn that is running. */
  open() {
    if (this.id && !this.answering.peek()) this.inTurn(() => this.catchUp());
  }

  /** Sends what is typed. That comes back if nothing was answered. */
  ask(agent: string, context?: Place) {
    this.inTurn(async () => {
      const content = this.typed.value.trim();
      if (!content) return;
      const [answering, lastBefore] = [new Answering(content), this.stored.value.at(-1)];
      this.typed.value = "";
      this.answering.value = answering;
      let failure: unknown;
      try {
        if (!this.id) await this.create(agent, content);
        const messages = [{ role: "user" as const, content }];
        const asked = { conversationId: this.id, messages, context: { ...context }, stream: true };
        const ending = await answering.hear(await send("chat", asked));
        if (ending?.type === "error") throw new Refusal(ending.error.message, 200, ending.error.code);
        if (!answering.run) throw new Error(common.unreachable);
      } catch (error) {
        failure = error;
        const isStopped = error instanceof Refusal && error.code === "ERR_CANCELLED";
        const isUnanswered = answering.entries.value.length === 1 && !answering.draft.value.text;
        if (isUnanswered && !isStopped) this.typed.value = `${content}\n${this.typed.value}`.trim();
      }
      if (answering.run) await this.catchUp();
      else await this.catchUp(0).catch(() => {}); // the send's own failure says more
      if (failure && this.stored.value.at(-1) === lastBefore) throw failure; // a stored turn shows its own
    });
  }

  /** Follows the answer that goes on after a decision. */
  resume(pendingAction: string, run: string) {
    if (this.resumed.has(run) || this.has(run)) return;
    this.resumed.add(run);
    this.inTurn(async () => {
      if (!this.has(run)) await this.attach(pendingAction).catch(() => {}); // catching up tries again
      await this.catchUp();
    });
  }

  async stop() {
    const answering = this.answering.value;
    // A turn cannot be stopped until a worker has taken it.
    while (answering && this.answering.value === answering) {
      if (this.id && (await call("stop_conversation", { id: this.id })).count) return;
      await pause(300);
    }
  }

  async readEarlier() {
    const page = Math.floor(this.stored.value.length / PAGE_SIZE) + 1;
    const { items, total } = await call("list_conversation_messages", this.paged(page));
    const first = this.stored.value[0]?.id ?? 0;
    this.keep([...items.filter(({ id }) => id < first).reverse(), ...this.stored.value], total);
  }

  retitle(title: string) {
    this.about.value &&= { ...this.about.value, title };
  }

  /** Once it is deleted. The panel may still hold it, and then has a new chat. */
  forget() {
    chats.delete(this.id);
    this.id = 0;
    this.about.value = undefined;
    this.keep([], 0);
  }

  /** One job at a time, so that two never write the same turn. */
  private inTurn(job: () => Promise<void>) {
    this.queue = this.queue.then(async () => {
      this.error.value = undefined;
      await job().catch((error) => {
        this.error.value = error;
      });
      if (this.answering.value) this.answering.value = undefined;
    });
  }

  private async create(agent: string, question: string) {
    const letters = [...question.replace(/[\s\p{Cc}]+/gu, " ")];
    const title = letters.slice(0, TITLE_LENGTH).join("") + (letters.length > TITLE_LENGTH ? "…" : "");
    const about = await write("create_conversation", { agent, title });
    this.id = about.id;
    chats.set(this.id, this);
    this.about.value = about;
  }

  private async catchUp(reconnections = RECONNECTIONS) {
    for (let failures = 0; ; await pause(failures ? 1000 : 100)) {
      try {
        if (!this.id || !(await this.readNewest())) return;
        await this.attach();
        failures = 0;
      } catch (error) {
        const mayPass = error instanceof Refusal && (!error.status || error.status >= 500);
        if (!mayPass || ++failures > reconnections) throw error;
      }
    }
  }

  private async attach(pendingAction?: string) {
    const answering = new Answering();
    this.answering.value ??= answering;
    const response = await send("attach_conversation", { id: this.id, pendingAction });
    if (response.status === 204) return;
    this.answering.value = answering;
    await answering.hear(response);
  }

  /** Says whether a turn is running. */
  private async readNewest() {
    const { messages, message_count, ...about } = await call("get_conversation", this.paged(1));
    const last = this.stored.value.at(-1)?.id ?? 0;
    const added = messages.filter(({ id }) => id > last).reverse();
    const answering = this.answering.value;
    batch(() => {
      if (added.length)
        this.keep([...(added.length < PAGE_SIZE ? this.stored.value : []), ...added], message_count);
      this.about.value = about;
      if (!about.running || this.has(answering?.run)) this.answering.value = undefined;
    });
    if (answering) void refresh(); // a workflow's writes come with no message
    return about.running;
  }

  private keep(messages: Shapes["StoredMessage"][], total: number) {
    this.stored.value = messages;
    this.hasEarlier.value = messages.length < total;
  }

  has(run: string | undefined) {
    return this.stored.peek().some(({ run_id }) => run_id === run);
  }

  private paged(page: number) {
    return { id: this.id, page, limit: PAGE_SIZE, newestFirst: true };
  }
}
