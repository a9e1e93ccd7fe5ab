// Outages that a gateway's client can see. Each entry returns a pair of functions: begin and end.
import { onTestFinished } from 'vitest';

function freezing(childOf) {
  const thaw = () => void childOf().kill('SIGCONT');
  onTestFinished(thaw);
  return [() => void childOf().kill('SIGSTOP'), thaw];
}

export const OUTAGES = {
  'the gateway is down': (stack, gateway) => [
    () => gateway.kill(),
    () => gateway.start(stack, { HOLDFAST_GATEWAY_PORT: new URL(gateway.url).port }),
  ],
  'the gateway is frozen': (_, gateway) => freezing(() => gateway.child),
  'the supervisor is down': (stack) => [
    () => stack.killSupervisor(),
    () => stack.startSupervisor(),
  ],
  'the supervisor is frozen': (stack) => freezing(() => stack.supervisor),
  'NATS is down': (stack) => [() => stack.nats.kill(), () => stack.startNats()],
};
