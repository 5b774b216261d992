// Everything that we use of BullMQ and ioredis. For the command, build.js makes this file a bundle of its
// own, so that a run without --cluster never loads them.
export { Queue, Worker } from 'bullmq';
export { Redis, type RedisOptions } from 'ioredis';
