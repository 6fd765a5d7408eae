// Apart from the pages' words, since these are part of the first load.

import { translated } from "../ui/translate";

export const titles = translated({
  build: ["Build", "构建", "ビルド"],
  definitions: ["Agents and apps", "智能体与应用", "エージェントとアプリ"],
  knowledge: ["Knowledge", "知识库", "ナレッジ"],
  workflows: ["Workflows", "工作流", "ワークフロー"],
  runs: ["Runs", "运行记录", "実行履歴"],
});
