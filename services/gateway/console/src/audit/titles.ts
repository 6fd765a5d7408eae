import { translated } from "../ui/translate";

/** Apart from the other words, since the navigation needs these in the first load. */
export const titles = translated({
  audit: ["Audit", "审计", "監査"],
  log: ["Access log", "访问日志", "アクセスログ"],
  chain: ["Chain status", "日志链状态", "チェーンの状態"],
  usage: ["Usage", "用量", "使用量"],
});
