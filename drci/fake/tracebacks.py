"""The code that the demo's tests fail in, as pytest prints it. `{error}` stands for the line with the error."""

TRACEBACKS = {
    "test_update": """\
    def test_update(self, storage):
        buffer = PrioritizedBuffer(storage, size=64)
        buffer.extend(trajectories(4, steps=8))
>       buffer.update_priority(buffer.sample(16))

test/test_rb.py:288:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def update_priority(self, batch):
        lengths = batch["trajectory_length"]
>       weights = batch["priority_weight"] / lengths
{error}

rl/data/samplers.py:214: KeyError""",
    "test_clip": """\
    def test_clip(self):
        loss = ClipPPOLoss(actor, critic, clip_epsilon=0.2)
>       result = loss(rollout(steps=32))

test/test_cost.py:731:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def __call__(self, batch):
        advantage = self.value_estimator(batch)
>       value_loss = self.critic_loss.forward(batch, advantage)
{error}

rl/objectives/ppo.py:402: TypeError""",
    "test_reset": """\
    def test_reset(self):
        env = TransformedEnv(CountingEnv(), CatFrames(4))
        env.rollout(10)
        frames = env.reset()["observation"]
>       assert not frames[:-1].any(), "stale frames survived the reset"
{error}

test/test_transforms.py:1180: AssertionError""",
    "test_autoreset": """\
    def test_autoreset(self):
>       env = GymEnv("CartPole-v1", autoreset=True)

test/test_libs.py:95:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def _build(self, env):
>       self.resets_itself = env.mode != "disabled"
{error}

rl/envs/gym.py:167: AttributeError""",
    "test_td_lambda": """\
    def test_td_lambda(self, vectorised):
        done = torch.zeros(4, 10, dtype=torch.bool)
>       td_lambda(0.99, 0.95, value, reward, done, vectorised=vectorised)

test/test_value.py:58:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

        if done.shape != reward.shape:
>           raise RuntimeError("done and reward must have the same shape")
{error}

rl/objectives/value.py:121: RuntimeError""",
    "test_async_shutdown": """\
    def test_async_shutdown(self):
        collector = AsyncCollector(make_env, workers=2)
        next(iter(collector))
>       collector.shutdown(timeout=10)
{error}

test/test_collectors.py:412: TimeoutError""",
    "test_resume": """\
    def test_resume(self, tmp_path):
        trainer.save(tmp_path)
>       resumed = Trainer.load(tmp_path, timeout=30)
{error}

test/test_trainer.py:203: TimeoutError""",
}
