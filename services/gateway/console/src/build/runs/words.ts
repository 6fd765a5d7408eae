import { translated } from "../../ui/translate";

export const words = translated({
  none: ["No runs yet", "还没有运行记录", "実行履歴はまだありません"],
  kept: [
    "Each answer that you get is a run. Your latest are listed here, for seven days.",
    "你得到的每个回答都是一次运行。最近的运行会在这里保留七天。",
    "応答 1 回ごとに実行が記録されます。最近の実行は 7 日間ここに表示されます。",
  ],
  model: ["Agent or workflow", "智能体或工作流", "エージェント／ワークフロー"],
  asked: ["Asked", "提问", "質問"],
  outcome: ["Outcome", "结果", "結果"],
  began: ["Began", "开始时间", "開始"],
  time: ["Time", "耗时", "所要時間"],
  tokens: ["Tokens", "Token 数", "トークン"],
  input: ["Tokens in", "输入 token", "入力トークン"],
  output: ["Tokens out", "输出 token", "出力トークン"],
  cost: ["Cost", "费用", "費用"],
  run: ["Run", "运行", "実行"],
  timeline: ["Timeline", "时间线", "タイムライン"],
  step: ["Step", "步骤", "ステップ"],
  modelCall: ["Model call", "模型调用", "モデル呼び出し"],
  result: ["Output", "输出", "出力"],
});

export const outcomes = translated({
  stop: ["Answered", "已回答", "応答済み"],
  answered: ["Answered, still running", "已回答，仍在运行", "応答済み（実行中）"],
  tool_calls: ["Called the client's tool", "已调用客户端工具", "クライアントのツールを呼び出し"],
  length: ["Cut short", "被截断", "途中で終了"],
  held: ["Held for approval", "已提交审批", "承認のため保留"],
  cancelled: ["Stopped", "已停止", "停止"],
  failed: ["Failed", "失败", "失敗"],
  unfinished: ["Held or stopped", "已暂缓或停止", "保留または停止"],
});
