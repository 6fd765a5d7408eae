import { useState } from "preact/hooks";
import type { Shapes } from "../api/client";
import { Copyable } from "../ui/Copy";
import { Switcher } from "../ui/Switcher";
import { words } from "./pageWords";

const CLIENTS = { sdk: "OpenAI SDK", webui: "Open WebUI", tavern: "SillyTavern" };
const MODEL = "assistant";

/** What to paste into each client. With no key, a placeholder stands for it. */
export function ClientSettings({ made }: { made?: Shapes["NewApiKey"] }) {
  const [client, setClient] = useState<keyof typeof CLIENTS>(made?.delegates ? "webui" : "sdk");
  const [url, key] = [`${location.origin}/v1`, made?.key ?? "YOUR_KEY"];
  return (
    <div class="form">
      {!made?.delegates && (
        <Switcher label={words.client} choices={CLIENTS} value={client} onChange={setClient} />
      )}
      {client === "sdk" && <Copyable text={python(url, key)} />}
      {client === "webui" && (
        <div class="field">
          <small>{made?.delegates ? words.inWebUiForAll : words.inWebUi}</small>
          <Copyable text={variables(url, key, made?.signingSecret)} />
        </div>
      )}
      {client === "tavern" && (
        <>
          <small>{words.inTavern}</small>
          {Object.entries({ [words.baseUrl]: url, [words.key]: key, [words.model]: MODEL }).map(
            ([name, text]) => (
              <div class="field" key={name}>
                <small>{name}</small>
                <Copyable text={text} />
              </div>
            ),
          )}
        </>
      )}
    </div>
  );
}

const python = (url: string, key: string) => `from openai import OpenAI

client = OpenAI(
    base_url="${url}",
    api_key="${key}",
)
reply = client.chat.completions.create(
    model="${MODEL}", messages=[{"role": "user", "content": "Hello"}]
)
print(reply.choices[0].message.content)`;

function variables(url: string, key: string, secret?: string) {
  const forwarding = [
    "ENABLE_FORWARD_USER_INFO_HEADERS=true",
    `FORWARD_USER_INFO_HEADER_JWT_SECRET=${secret}`,
  ];
  return [`OPENAI_API_BASE_URL=${url}`, `OPENAI_API_KEY=${key}`, ...(secret ? forwarding : [])].join("\n");
}
