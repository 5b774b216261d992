import { GangsawError } from '../model/errors.js';
import type { Edges } from '../model/edges.js';
import type { ContainerName } from '../model/format.js';
import type { ContainerFormat } from './format.js';

/** Each format's code, and its libraries, are loaded only when a file of it is met. */
export async function loadFormat(name: ContainerName): Promise<ContainerFormat> {
  return name === 'bam' ? (await import('./bam.js')).BAM : (await import('./parquet/format.js')).PARQUET;
}

/** As `ContainerFormat.edgesOf`. Unset for bytes that only begin like that container. */
export async function recordEdgesOf(
  name: ContainerName,
  file: Buffer,
  bytes: number,
): Promise<Edges | undefined> {
  const format = await loadFormat(name);
  try {
    return format.edgesOf(file, bytes);
  } catch (error) {
    if (error instanceof GangsawError) return undefined;
    throw error;
  }
}
