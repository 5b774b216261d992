// All that is used of BullMQ and ioredis. The command has them as a second cached bundle, which only a cluster's runs load.
export { Queue, Worker, type WorkerOptions } from 'bullmq';
export { Command, Redis, type RedisOptions } from 'ioredis';
