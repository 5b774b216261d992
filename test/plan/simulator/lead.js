import assert from 'node:assert/strict';

/**
 * One job's lead in one life of the manager. A lead holds what it does, so it may be dropped. Once its files are
 * in place, or the command has run unconfined, no record may run again but after a failure.
 */
export class Lead {
  /** Its files have been put in place. */
  isKept = false;
  #world;
  #job;
  #subject;
  #hasRunUnconfined = false;

  /** `world` is as for `CutChecks`. */
  constructor(world, job) {
    this.#world = world;
    this.#job = job;
    this.#subject = world.scenario.jobs[job];
  }

  /** `isSplit` says whether the plan has been given the shape of a split. */
  started({ isLead }, isSplit) {
    assert(!this.isKept, 'a record ran again after its lead was kept');
    assert(!isLead || !(this.#hasRunUnconfined || isSplit), 'a lead came after another kind of attempt');
    if (isLead) this.#world.disk.covered.leads++;
    this.#hasRunUnconfined ||= !isLead && !isSplit;
  }

  /** A command with a lasting effect is cut off before it has that. */
  get isCutOff() {
    return this.#subject.lastingEffect !== undefined || this.#subject.leadMeets === 'obstacle';
  }

  get holdsFiles() {
    return this.#subject.leadMeets === 'files';
  }

  /** The plan has stopped the lead, or an attempt that followed it, to run its records in another way. */
  replaced({ isLead }, hasBeenResized) {
    assert(!this.isKept, 'a lead was dropped after its files were put in place');
    assert(isLead || hasBeenResized, 'an attempt was invalidated with no resize');
    if (isLead) this.#world.disk.covered.droppedLeads++;
  }

  /** The manager has been asked for the shape of a split that counts on a lead. */
  reshapes() {
    assert(!this.#hasRunUnconfined, 'a split was offered for a lead, and taken for an unconfined run');
  }

  /** Gives the outcome that the plan is to hear of, and first tells it what else it must know. */
  ends({ excuse }, outcome, isSplit) {
    const { random, tell, disk } = this.#world;
    const hasFiles = this.holdsFiles && (outcome.kind === 'done' || outcome.hasWholeOutput);
    if (excuse || (!hasFiles && outcome.kind !== 'cutOff')) return outcome;
    this.isKept = outcome.kind === 'done' && !isSplit;
    disk.covered[this.isKept ? 'keptLeads' : 'cutOffLeads']++;
    tell({ kind: 'leadOver', job: this.#job, awaitsVerdict: !this.isKept && random.chance(0.5) });
    return this.isKept ? outcome : { kind: 'cutOff' };
  }
}
