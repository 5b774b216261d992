import type { ClusterOptions } from '../../model/cluster-options.js';
import type { RunnerListener } from '../../model/ports.js';
import type { BlobSender } from '../wire/blobs.js';
import type { Link } from '../wire/link.js';
import type { ClientLease } from './client-lease.js';
import type { DirectPaths } from './direct-paths.js';
import type { ReplyReceiver } from './reply-receiver.js';
import type { WorkerPacker } from './worker-packer.js';

/** What the parts of one client share. */
export interface ClientContext {
  readonly link: Link;
  readonly options: ClusterOptions;
  readonly listener: RunnerListener;
  readonly blobs: BlobSender;
  readonly packer: WorkerPacker;
  readonly paths: DirectPaths;
  readonly lease: ClientLease;
  readonly replies: ReplyReceiver;
  nextSerial(): number;
}
