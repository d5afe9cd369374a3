/** One line of `hexad doctor`. Unless all is well, its message says what to do. */
export interface Finding {
  level: "ok" | "warning" | "problem";
  subject: string;
  message: string;
}

export function finding(level: Finding["level"], subject: string, message: string): Finding {
  return { level, subject, message };
}
