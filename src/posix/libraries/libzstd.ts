import koffi from 'koffi';
import { loadSystemLibrary } from './system-library.js';

const ZSTD_D_WINDOW_LOG_MAX = 100;
/** As `zstd --long=31`. The memory is taken only if a frame needs it. */
const WINDOW_LOG_MAX = 31;

type Call<Result> = (...args: unknown[]) => Result;
/** A `size_t`. An error's code is near 2^64, and so comes as a bigint. */
type Size = number | bigint;

interface Library {
  readonly create: Call<unknown>;
  readonly free: Call<Size>;
  readonly setParameter: Call<Size>;
  readonly decompress: { async: Call<void> };
  readonly isError: Call<number>;
  readonly errorName: Call<string>;
}

export type ZstdStep =
  | { readonly kind: 'decoded'; readonly read: number; readonly written: number; readonly endsFrame: boolean }
  | { readonly kind: 'failed'; readonly reason: string };

let library: Library | 'missing' | undefined;

/**
 * Decompresses one stream with the system's libzstd, which spares its bytes the trip through a pipe. Many
 * systems have the library and not the `zstd` program, and Node 20 has no zstd of its own.
 */
export class ZstdDecoder {
  readonly #library: Library;
  readonly #context: unknown;

  /** Unset where the library is not installed. */
  static create(): ZstdDecoder | undefined {
    library ??= load();
    if (library === 'missing') return undefined;
    const context = library.create();
    return context ? new ZstdDecoder(library, context) : undefined;
  }

  private constructor(loaded: Library, context: unknown) {
    this.#library = loaded;
    this.#context = context;
    loaded.setParameter(context, ZSTD_D_WINDOW_LOG_MAX, WINDOW_LOG_MAX);
  }

  /**
   * Runs on another thread, until `from` is used up, `into` is full or a frame ends. One step runs at a time.
   */
  step(from: Buffer, into: Buffer): Promise<ZstdStep> {
    const { decompress, isError, errorName } = this.#library;
    const input = { bytes: from, size: from.length, position: 0 };
    const output = { bytes: into, size: into.length, position: 0 };
    return new Promise((resolve, reject) => {
      decompress.async(this.#context, output, input, (error: Error | null, result: Size) => {
        if (error) return reject(error);
        if (isError(result)) return resolve({ kind: 'failed', reason: errorName(result) });
        resolve({ kind: 'decoded', read: input.position, written: output.position, endsFrame: result === 0 });
      });
    });
  }

  /** Call it once, with no step under way. */
  close(): void {
    this.#library.free(this.#context);
  }
}

function load(): Library | 'missing' {
  try {
    const zstd = loadSystemLibrary('libzstd.so.1');
    // ZSTD_inBuffer and ZSTD_outBuffer have this one layout.
    const buffer = koffi.inout(
      koffi.pointer(koffi.struct({ bytes: 'void *', size: 'size_t', position: 'size_t' })),
    );
    return {
      create: zstd.func('void *ZSTD_createDCtx()'),
      free: zstd.func('size_t ZSTD_freeDCtx(void *context)'),
      setParameter: zstd.func('size_t ZSTD_DCtx_setParameter(void *context, int parameter, int value)'),
      decompress: zstd.func('ZSTD_decompressStream', 'size_t', ['void *', buffer, buffer]),
      isError: zstd.func('unsigned int ZSTD_isError(size_t result)'),
      errorName: zstd.func('const char *ZSTD_getErrorName(size_t result)'),
    };
  } catch {
    return 'missing';
  }
}
