/** A job's end goes by the job's id alone, so `c.complete` is `c`. */
export function canonicalMessage(name: string): string {
  return name.replace(/^([^.]*)\.complete$/, '$1');
}
