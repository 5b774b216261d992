import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Eta } from 'eta';
import { inputName } from '../model/stdin.js';
import { plural } from '../model/units.js';
import type { Merge, MergeContext } from '../output/merges/merge.js';
import { Spool, type SpoolView } from '../output/spool.js';
import type { ImageResult } from '../protocol/images.js';
import type { ImageList } from './list.js';

const HEAD = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="script-src 'none'; object-src 'none'">
<title><%= it.title %></title>
<style>
  :root { color-scheme: light dark; }
  body { font: 16px/1.45 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
  h1 { font-size: 1.4rem; }
  section { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: .5rem 2rem; }
  section { padding: 1rem 0; border-top: 1px solid #8886; }
  h2 { grid-column: 1 / -1; margin: 0; font-size: .9rem; font-weight: normal; opacity: .75; }
  img { max-width: 100%; max-height: 30rem; border: 1px solid #8886; }
  pre, p { margin: 0; white-space: pre-wrap; }
  h2, pre, p { overflow-wrap: anywhere; }
  .error { color: light-dark(#b3261e, #ffb4ab); }
</style>
<h1><%= it.title %></h1>

`;

const SECTION = `<section>
<h2><%= it.number %>. <%= it.source %></h2>
<% if (it.error !== undefined) { %>
<p class="error">Not read: <%= it.error %></p>
<% } else { %>
<% if (it.whyNotShown === undefined) { %>
<div><img src="<%= it.url %>" alt="Image <%= it.number %>" loading="lazy"></div>
<% } else { %>
<div><a href="<%= it.url %>">Open the image</a>. <%= it.whyNotShown %></div>
<% } %>
<% if (it.text) { %><pre><%= it.text %></pre><% } else { %><p><em>No text was found.</em></p><% } %>

<% } %>
</section>

`;

export interface PageOptions {
  readonly list: ImageList;
  /** The page's directory, from which files are linked. Unset where the page goes to stdout. */
  readonly directory: string | undefined;
}

/** Makes the page from the worker's results, which come in list order. */
export class Page implements Merge {
  unreadImages = 0;
  readonly #eta: Eta;
  readonly #section: ReturnType<Eta['compile']>;
  readonly #directory: string | undefined;
  readonly #html: Spool;
  #images = 0;

  constructor(eta: Eta, { list, directory }: PageOptions, { store }: MergeContext) {
    this.#eta = eta;
    this.#section = eta.compile(SECTION);
    this.#directory = directory;
    this.#html = new Spool(store);
    const title = `The text of ${plural(list.entries.length, 'image')} in ${inputName(list.path)}`;
    this.#html.append(Buffer.from(eta.renderString(HEAD, { title })));
  }

  add(output: SpoolView): void {
    const lines = output.read().toString().split('\n').filter(Boolean);
    for (const line of lines) {
      const result = withoutStaleText(JSON.parse(line) as ImageResult);
      this.#images++;
      if (result.error !== undefined) this.unreadImages++;
      const fields = { ...result, number: this.#images, url: this.#urlOf(result) };
      this.#html.append(Buffer.from(this.#eta.render(this.#section, fields)));
    }
  }

  finish(into: Spool): void {
    this.#html.append(Buffer.from('</html>\n'));
    into.takeOver(this.#html);
  }

  close(): void {
    this.#html.free();
  }

  #urlOf({ source, path }: ImageResult): string {
    if (path === undefined) return source;
    if (this.#directory === undefined) return pathToFileURL(path).href;
    return relative(this.#directory, path).split(sep).map(encodeURIComponent).join('/');
  }
}

/**
 * A file may have been edited since it was read, above all by an earlier run. Its old text must not be shown.
 */
function withoutStaleText(result: ImageResult): ImageResult {
  const { source, path, sha256 } = result;
  if (path === undefined || sha256 === undefined) return result;
  try {
    if (createHash('sha256').update(readFileSync(path)).digest('hex') === sha256) return result;
  } catch {
    // The file is gone, so no other picture will stand beside the text.
    return result;
  }
  return { source, path, error: 'the file was changed after it was read' };
}
