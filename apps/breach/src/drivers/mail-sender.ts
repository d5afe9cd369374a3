import { SEND_TIMEOUT_MS } from "../domain/alerts/dispatcher.ts";
import type { NoticeMessage, Sender, StoredAlert } from "../domain/alerts/stores.ts";
import { smtpNotConfigured } from "../domain/errors.ts";

/** Mails notices as plain text. The server is the operator's own setting, so it needs no allow list. */
export class MailSender implements Sender {
  constructor(private readonly settings: { smtpUrl: string | undefined; smtpFrom: string }) {}

  check(): Promise<void> {
    return this.settings.smtpUrl === undefined ? Promise.reject(smtpNotConfigured()) : Promise.resolve();
  }

  async send({ alert }: StoredAlert, message: NoticeMessage): Promise<void> {
    const { smtpUrl, smtpFrom } = this.settings;
    if (smtpUrl === undefined) throw smtpNotConfigured();
    const url = new URL(smtpUrl);
    for (const name of ["dnsTimeout", "connectionTimeout", "greetingTimeout", "socketTimeout"])
      if (!url.searchParams.has(name)) url.searchParams.set(name, String(SEND_TIMEOUT_MS));
    const { createTransport } = await import("nodemailer");
    await createTransport(url.href).sendMail({
      from: smtpFrom,
      to: alert.email,
      // The same in every attempt, so that a mail program shows a repeat once.
      messageId: `<${message.id}@hexad.invalid>`,
      headers: { "Auto-Submitted": "auto-generated" },
      ...mailText(message),
    });
  }
}

function mailText({ type, data }: NoticeMessage): { subject: string; text: string } {
  const { alert, domain, breach, pastes = [], pasteCount = 0, count, addresses, truncated, sequence = 0, feed } = data;
  const footer = `This notice comes from the Hexad alert ${alert}.`;
  if (type === "alert.test")
    return {
      subject: `Test of the alert for ${domain}`,
      text: `This is a test. No address was exposed.\n\n${footer}\n`,
    };

  const howMany = `${count.toLocaleString("en")} ${count === 1 ? "address" : "addresses"}`;
  const somePastes = pasteCount === 1 ? "a paste" : `${pasteCount.toLocaleString("en")} pastes`;
  const subject = `${howMany} at ${domain} newly exposed in ${breach === undefined ? somePastes : `the breach ${breach}`}`;
  const paragraphs = [
    `${subject}:`,
    addresses.join("\n"),
    truncated
      ? `These are the first ${addresses.length}. For all, run \`hexad breach alerts addresses ${sequence}\`, or read\n${feed}`
      : "",
    pastes.map(({ source, id }) => `Paste: ${source} ${JSON.stringify(id)}`).join("\n"),
    footer,
  ];
  return { subject, text: `${paragraphs.filter((paragraph) => paragraph !== "").join("\n\n")}\n` };
}
