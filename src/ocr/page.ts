import { relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Eta } from 'eta';
import { inputName } from '../model/stdin.js';
import { plural } from '../model/units.js';
import type { Merge, MergeContext } from '../output/merges/merge.js';
import { Spool } from '../output/spool.js';
import type { Image } from '../protocol/images.js';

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
  section { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: .5rem 2rem; padding: 1rem 0; border-top: 1px solid #8886; }
  h2 { grid-column: 1 / -1; margin: 0; font-size: .9rem; font-weight: normal; opacity: .75; overflow-wrap: anywhere; }
  img { max-width: 100%; max-height: 30rem; border: 1px solid #8886; }
  pre, p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
  .error { color: light-dark(#b3261e, #ffb4ab); }
</style>
<h1><%= it.title %></h1>

`;

const SECTION = `<section>
<h2><%= it.number %>. <%= it.source %></h2>
<% if (it.error !== undefined) { %>
<p class="error">Not read: <%= it.error %></p>
<% } else { %>
<div><img src="<%= it.src %>" alt="Image <%= it.number %>" loading="lazy"></div>
<% if (it.text) { %><pre><%= it.text %></pre><% } else { %><p><em>No text was found.</em></p><% } %>

<% } %>
</section>

`;

export interface PageOptions {
  readonly list: string;
  readonly images: number;
  /** Where the page will lie, so that files can be linked from there. */
  readonly directory: string | undefined;
}

/** Makes the page from the worker's answers, which come in list order. */
export class Page implements Merge {
  unread = 0;
  readonly #eta: Eta;
  readonly #section: ReturnType<Eta['compile']>;
  readonly #directory: string | undefined;
  readonly #html: Spool;
  #number = 0;

  constructor(eta: Eta, { list, images, directory }: PageOptions, { store }: MergeContext) {
    this.#eta = eta;
    this.#section = eta.compile(SECTION);
    this.#directory = directory;
    this.#html = new Spool(store);
    this.#html.append(
      Buffer.from(
        eta.renderString(HEAD, { title: `The text of ${plural(images, 'image')} in ${inputName(list)}` }),
      ),
    );
  }

  add(output: Spool): void {
    for (const line of output.read().toString().split('\n').filter(Boolean)) {
      const image = JSON.parse(line) as Image;
      if (image.error !== undefined) this.unread++;
      this.#html.append(
        Buffer.from(
          this.#eta.render(this.#section, { ...image, number: ++this.#number, src: this.#addressOf(image) }),
        ),
      );
    }
  }

  finish(into: Spool): void {
    this.#html.append(Buffer.from('</html>\n'));
    into.takeOver(this.#html);
  }

  close(): void {
    this.#html.free();
  }

  #addressOf({ source, path }: Image): string {
    if (path === undefined) return source;
    return this.#directory === undefined
      ? pathToFileURL(path).href
      : relative(this.#directory, path).split(sep).map(encodeURIComponent).join('/');
  }
}
