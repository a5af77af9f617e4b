"""The LoRA step of fine_tuning.cpp in PEFT."""

import peft
import torch
import transformers

import protocol


def main() -> None:
    torch.set_num_threads(protocol.read_job()["threads"])
    base = transformers.AutoModelForCausalLM.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", dtype=torch.float32, use_cache=False
    )
    model = peft.get_peft_model(base, peft.LoraConfig(r=8, target_modules=["q_proj", "v_proj"]))
    optimizer = torch.optim.Adam([x for x in model.parameters() if x.requires_grad], fused=True)
    ids = torch.arange(2000, 2512).reshape(4, 128)

    def step() -> float:
        optimizer.zero_grad()
        loss = model(ids, attention_mask=torch.ones_like(ids), labels=ids).loss
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    protocol.serve({"values": [step()]}, step)


if __name__ == "__main__":
    main()
