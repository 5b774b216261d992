/** One line of a flow file. */
export const job = (id, className, settings) => `${id}:${className}:${JSON.stringify(settings)}\n`;
export const exec = (id, command, settings = {}) => job(id, 'exec', { command, ...settings });
export const split = (id, path, command, settings = {}) => job(id, 'split', { path, command, ...settings });
