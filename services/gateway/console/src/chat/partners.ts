import { useAnswer } from "../api/hooks";
import { words } from "./words";

export type Partner = ReturnType<typeof usePartners>["all"][number];

/** The agents and workflows that the user can chat with. */
export function usePartners() {
  const models = useAnswer("list_chat_models", {});
  const agents = useAnswer("list_agents", {}).data?.items;
  const all = (models.data?.items ?? []).map((model) => {
    const agent = agents?.find(({ name }) => name === model.name);
    const declared = {
      label: agent?.label ?? model.name.replace(/^default:/, ""),
      about: agent?.description || agent?.role,
    };
    const builtIn = new Map([
      ["assistant", { label: words.assistant, about: words.aboutAssistant }],
      ["builder", { label: words.builder, about: words.aboutBuilder }],
    ]);
    return { ...model, ...(builtIn.get(model.name) ?? declared) };
  });
  const named = (given?: string) => all.find(({ name }) => name === given || name === `default:${given}`);
  return { all, named, query: models };
}
