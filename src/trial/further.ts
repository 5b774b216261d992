import { agreementOf, type Compared } from './comparison.js';
import type { SampleResult } from './ports.js';

/** How a sample's `{out:FILE}` outputs compare, run whole and in parts. */
export type FurtherAgreement =
  /** The header lines of each FILE, where the sample has put anything in it to tell by. */
  | { readonly kind: 'agrees'; readonly headerLines: Readonly<Record<string, number>> }
  | { readonly kind: 'differs'; readonly file: string };

export function furtherAgreementOf(runs: Compared<SampleResult>): FurtherAgreement {
  const headerLines = new Map<string, number>();
  for (const [file, joined] of runs.joined.further ?? []) {
    const first = runs.first.further?.get(file) ?? Buffer.alloc(0);
    const second = runs.second.further?.get(file) ?? Buffer.alloc(0);
    const agreement = agreementOf({ first, second, joined, copies: runs.copies }, undefined);
    if (!agreement) return { kind: 'differs', file };
    if (second.length > 0) headerLines.set(file, agreement.headerLines);
  }
  return { kind: 'agrees', headerLines: Object.fromEntries(headerLines) };
}
