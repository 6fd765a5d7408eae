import { translated } from "../../ui/translate";

export const words = translated({
  none: ["No workflows or flows yet", "还没有工作流或流程", "ワークフローやフローはまだありません"],
  how: [
    "Those that you may run are drawn here. Load some with:",
    "你可以运行的工作流会显示在这里。用以下命令加载：",
    "実行できるものがここに図示されます。次のコマンドで読み込めます:",
  ],
  workflow: ["Workflows", "工作流", "ワークフロー"],
  flow: ["Flows", "流程", "フロー"],
  graph: [
    (name: string) => `Graph of ${name}`,
    (name: string) => `${name} 的流程图`,
    (name: string) => `${name} の図`,
  ],
  part: ["Sub-workflow", "子工作流", "サブワークフロー"],
  start: ["Start", "开始", "開始"],
  answer: ["Answer", "回答", "応答"],
  each: ["each item", "每一项", "各項目"],
  legend: [
    "Nodes run at the same time unless an arrow orders them. A dotted line leads to a sub-workflow.",
    "没有箭头规定先后的节点会同时运行。虚线指向子工作流。",
    "矢印で順序が決まっていないノードは同時に実行されます。点線はサブワークフローを指します。",
  ],
});
