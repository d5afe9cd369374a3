/** For files that leave the console. */
export const ATTRIBUTION = "Records from Have I Been Pwned (haveibeenpwned.com) are used under CC BY 4.0";

/** The licence of the hosted API's data asks for this wherever it is shown. */
export function Attribution() {
  return (
    <small>
      Source: the data imported into this server. Records from{" "}
      <a href="https://haveibeenpwned.com">Have I Been Pwned</a> are used under{" "}
      <a href="https://creativecommons.org/licenses/by/4.0/">CC BY 4.0</a>.
    </small>
  );
}
