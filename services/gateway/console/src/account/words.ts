import { translated } from "../ui/translate";

export const words = translated({
  signIn: ["Sign in", "登录", "サインイン"],
  signInTo: ["Sign in to Deputy", "登录 Deputy", "Deputy にサインイン"],
  signInWith: [
    (name: string) => `Sign in with ${name}`,
    (name: string) => `使用 ${name} 登录`,
    (name: string) => `${name} でサインイン`,
  ],
  singleSignOn: ["Single sign-on", "单点登录", "シングルサインオン"],
  orPassword: ["or with a password", "或使用密码", "またはパスワードで"],
  username: ["Username", "用户名", "ユーザー名"],
  password: ["Password", "密码", "パスワード"],
  environment: ["Environment", "环境", "環境"],
  otherEnvironment: ["Another environment", "其他环境", "別の環境"],
  language: ["Language", "语言", "言語"],
  theme: ["Theme", "主题", "テーマ"],
  system: ["Same as the system", "跟随系统", "システムに合わせる"],
  light: ["Light", "浅色", "ライト"],
  dark: ["Dark", "深色", "ダーク"],
});
